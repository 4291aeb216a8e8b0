#include "xla_like/testing/conformance/trial.h"

#include <algorithm>

#include "xla_like/core/status.h"

namespace xla_like::test {
namespace {

constexpr ElementType kType = ElementType::kU32;
constexpr int64_t kWidth = sizeof(uint32_t);
constexpr uint32_t kUntouched = 0xabababab;
// Sources for Trial::Expect that are not ranks.
constexpr int kSumOfAll = -1;
constexpr int kZeros = -2;

}  // namespace

const char* FormName(Form form) {
  constexpr std::array<const char*, kNumForms> kNames = {
      "AllReduce", "Reduce",          "ReduceScatter",  "AllGather", "Broadcast",
      "AllToAll",  "AllToAllOfLists", "RaggedAllToAll", "Permute",   "SendRecv"};
  return kNames[static_cast<int>(form)];
}

bool HasBlockPerRank(Form form) {
  return form != Form::kAllReduce && form != Form::kReduce && form != Form::kBroadcast &&
         form != Form::kPermute && form != Form::kSendRecv;
}

// Elements in runs with gaps between them. The gaps and both ends are guards.
class Trial::Array {
 public:
  // Runs divide `block`, so that any whole number of blocks is a view.
  Array(Collectives& collectives, Memory memory, int64_t count, int64_t block)
      : collectives_(collectives), count_(count), run_(std::max<int64_t>(count, 1)) {
    if (block > 0 && (memory == Memory::kShortRuns || memory == Memory::kLongRuns)) {
      run_ = std::min<int64_t>(block, memory == Memory::kShortRuns ? 3 : 700);
      while (block % run_ != 0 || count % run_ != 0) --run_;
    }
    margin_ = memory == Memory::kUnaligned ? 3 : 16;
    const int64_t size = count / run_ * (run_ + kGap) + 2 * margin_;
    if (memory != Memory::kPlain) buffer_ = collectives.Allocate(size * kWidth).value();
    if (memory == Memory::kPlain || on_device()) plain_.resize(size);
    words_ = plain_.empty() ? buffer_.As<uint32_t>() : plain_;
    used_ = on_device() ? buffer_.As<uint32_t>().data() : words_.data();
    std::fill(words_.begin(), words_.end(), kUntouched);
    Upload();
  }

  int64_t count() const { return count_; }

  BufferView View(int64_t from, int64_t count) const {
    if (run_ >= count_) return {&used_[margin_ + from], count * kWidth, buffer_.kind()};
    const BufferView::Axis axis = {count / run_, (run_ + kGap) * kWidth};
    return BufferView::Strided(&used_[margin_ + from / run_ * (run_ + kGap)], run_ * kWidth,
                               {&axis, 1}, buffer_.kind())
        .value_or(BufferView());
  }

  void Assign(std::span<const uint32_t> values) {
    for (int64_t i = 0; i < count_; i += run_) std::copy_n(&values[i], run_, Run(i));
    Upload();
  }

  absl::Status Holds(std::span<const uint32_t> values) const {
    if (on_device()) XL_RETURN_IF_ERROR(collectives_.Copy(buffer_.view(), BufferView::Of(words_)));
    const auto untouched = [](const uint32_t* from, int64_t count) {
      return std::count(from, from + count, kUntouched) == count;
    };
    bool guards_hold = untouched(words_.data(), margin_) && untouched(Run(count_), margin_);
    for (int64_t i = 0; i < count_; i += run_) {
      guards_hold &= untouched(Run(i) + run_, kGap);
      if (std::equal(Run(i), Run(i) + run_, &values[i])) continue;
      const auto [got, want] = std::mismatch(Run(i), Run(i) + run_, &values[i]);
      return absl::InternalError(
          absl::StrCat("element ", want - values.data(), " is ", *got, " and not ", *want));
    }
    return guards_hold ? absl::OkStatus() : absl::InternalError("memory outside it was written");
  }

 private:
  static constexpr int64_t kGap = 2;
  uint32_t* Run(int64_t element) const { return &words_[margin_ + element / run_ * (run_ + kGap)]; }

  bool on_device() const { return buffer_.kind() == MemoryKind::kDevice; }
  // A failure shows as wrong elements.
  void Upload() {
    if (on_device()) collectives_.Copy(BufferView::Of(words_), buffer_.view()).IgnoreError();
  }

  Collectives& collectives_;
  int64_t count_, run_, margin_;
  Buffer buffer_;
  std::vector<uint32_t> plain_;
  std::span<uint32_t> words_;  // On the host.
  uint32_t* used_;             // What the operation sees: the same, or a GPU's copy.
};

Trial::Trial(Rank& rank, const TrialSpec& spec)
    : rank_(rank), spec_(spec), root_(spec.seed % rank.size) {
  if (spec.form <= Form::kReduceScatter) {
    IssueReduction();
  } else if (spec.form == Form::kAllToAll || spec.form == Form::kAllToAllOfLists) {
    IssueAllToAll();
  } else if (spec.form == Form::kRaggedAllToAll) {
    IssueRagged();
  } else {
    IssueMove();
  }
}

Trial::~Trial() { AwaitAll(futures_).IgnoreError(); }

// The first N odd numbers sum to N squared, which gives the sum over the ranks a closed form.
uint32_t Trial::Value(int rank, int64_t position) const {
  uint32_t mixed = (static_cast<uint32_t>(position) + 1) * 2654435761u + spec_.seed * 40503u;
  mixed ^= mixed >> 15;
  if (rank == kZeros) return 0;
  return mixed * (rank == kSumOfAll ? rank_.size * rank_.size : 2 * rank + 1);
}

void Trial::Expect(int64_t at, int64_t count, int source, int64_t from) {
  for (int64_t i = 0; i < count; ++i) expected_[at + i] = Value(source, from + i);
}

void Trial::MakeArrays(int64_t input_count, int64_t output_count, bool in_place) {
  const auto make = [&](int64_t count) {
    return std::make_unique<Array>(rank_.collectives, spec_.memory, count, spec_.count);
  };
  const int64_t own_block = rank_.index * spec_.count;
  const int64_t input_at = in_place && input_count < output_count ? own_block : 0;
  const int64_t output_at = in_place && output_count < input_count ? own_block : 0;
  output_ = make(in_place ? std::max(input_count, output_count) : output_count);
  if (!in_place) input_ = make(input_count);
  Array& holder = in_place ? *output_ : *input_;
  expected_.assign(holder.count(), kUntouched);
  Expect(input_at, input_count, rank_.index, 0);
  holder.Assign(expected_);
  if (!in_place) expected_.assign(output_count, kUntouched);
  send_ = holder.View(input_at, input_count);
  recv_ = output_->View(output_at, output_count);
}

void Trial::IssueReduction() {
  Communicator& communicator = *rank_.communicator;
  const int64_t count = spec_.count;
  const Reduction sum(ReductionKind::kSum);
  MakeArrays(spec_.form == Form::kReduceScatter ? count * rank_.size : count, count,
             spec_.in_place);
  if (spec_.form == Form::kAllReduce) {
    Expect(0, count, kSumOfAll, 0);
    futures_ = {communicator.AllReduce(send_, recv_, kType, sum)};
  } else if (spec_.form == Form::kReduce) {
    if (rank_.index == root_) Expect(0, count, kSumOfAll, 0);
    futures_ = {communicator.Reduce(send_, recv_, kType, sum, RankId(root_))};
  } else {
    Expect(spec_.in_place ? rank_.index * count : 0, count, kSumOfAll, rank_.index * count);
    futures_ = {communicator.ReduceScatter(send_, recv_, kType, sum)};
  }
}

void Trial::IssueMove() {
  Communicator& communicator = *rank_.communicator;
  const int64_t count = spec_.count;
  const int size = rank_.size;
  MakeArrays(count, spec_.form == Form::kAllGather ? count * size : count,
             spec_.in_place && spec_.form != Form::kSendRecv);
  if (spec_.form == Form::kAllGather) {
    for (int from = 0; from < size; ++from) Expect(from * count, count, from, 0);
    futures_ = {communicator.AllGather(send_, recv_, kType)};
  } else if (spec_.form == Form::kBroadcast) {
    Expect(0, count, root_, 0);
    futures_ = {communicator.Broadcast(send_, recv_, kType, RankId(root_))};
  } else if (spec_.form == Form::kSendRecv) {
    const int from = (rank_.index + size - root_) % size;
    Expect(0, count, from, 0);
    futures_ = {communicator.Send(send_, kType, RankId((rank_.index + root_) % size)),
                communicator.Recv(recv_, kType, RankId(from))};
  } else {
    // A rotation, except that rank 1 has no source and rank 2 shares that of rank 0.
    const auto source_of = [&](int rank) {
      return rank == 1 && spec_.seed % 2 == 1 ? kZeros
                                              : ((rank == 2 ? 0 : rank) + root_ + 1) % size;
    };
    std::vector<RankId> targets;
    for (int to = 0; to < size; ++to) {
      if (source_of(to) == rank_.index) targets.emplace_back(to);
    }
    const int source = source_of(rank_.index);
    Expect(0, count, source, 0);
    futures_ = {communicator.CollectivePermute(
        send_, recv_, kType, source < 0 ? std::nullopt : std::optional(RankId(source)), targets)};
  }
}

void Trial::IssueAllToAll() {
  const int64_t count = spec_.count;
  MakeArrays(count * rank_.size, count * rank_.size, spec_.in_place);
  std::vector<BufferView> sends, recvs;
  for (int peer = 0; peer < rank_.size; ++peer) {
    Expect(peer * count, count, peer, rank_.index * count);
    sends.push_back((spec_.in_place ? output_ : input_)->View(peer * count, count));
    recvs.push_back(output_->View(peer * count, count));
  }
  futures_ = {spec_.form == Form::kAllToAll ? rank_.communicator->AllToAll(send_, recv_, kType)
                                            : rank_.communicator->AllToAll(sends, recvs, kType)};
}

// Each pair exchanges two slices from within a block, and they land in the opposite order.
void Trial::IssueRagged() {
  const int64_t count = spec_.count;
  const int64_t row = count % 3 == 0 ? 3 : 1;
  const int64_t rows = count / row;
  const auto size_of = [&](int from, int to, int slice) {
    const int64_t room = slice == 0 ? rows / 2 : rows - rows / 2;
    return room * ((from + 2 * to + slice + spec_.seed) % 4) / 3;
  };
  const auto input_at = [&](int to, int slice) { return to * rows + slice * (rows / 2); };
  const auto output_at = [&](int from, int slice) {
    return (rank_.size - 1 - from) * rows + (1 - slice) * (rows - rows / 2);
  };
  MakeArrays(count * rank_.size, count * rank_.size, false);
  std::vector<int64_t> input_offsets, send_sizes, output_offsets, recv_sizes;
  for (int peer = 0; peer < rank_.size; ++peer) {
    for (int slice : {0, 1}) {
      input_offsets.push_back(input_at(peer, slice));
      send_sizes.push_back(size_of(rank_.index, peer, slice));
      output_offsets.push_back(output_at(rank_.index, slice));
      recv_sizes.push_back(size_of(peer, rank_.index, slice));
      Expect(output_at(peer, slice) * row, recv_sizes.back() * row, peer,
             input_at(rank_.index, slice) * row);
    }
  }
  futures_ = {rank_.communicator->RaggedAllToAll(
      send_, recv_, kType, {row, input_offsets, send_sizes, output_offsets, recv_sizes})};
}

absl::Status Trial::Check() const {
  XL_RETURN_IF_ERROR(AwaitAll(futures_));
  XL_RETURN_IF_ERROR(WithContext(output_->Holds(expected_), "output"));
  if (input_ == nullptr) return absl::OkStatus();
  std::vector<uint32_t> original(input_->count());
  for (int64_t i = 0; i < input_->count(); ++i) original[i] = Value(rank_.index, i);
  return WithContext(input_->Holds(original), "input");
}

absl::Status Trial::Finish() {
  constexpr std::array<const char*, kNumMemories> kMemoryNames = {
      "the backend's memory", "plain memory", "unaligned memory", "short runs", "long runs"};
  return WithContext(Check(), FormName(spec_.form), " of ", spec_.count, " u32 in ",
                     kMemoryNames[static_cast<int>(spec_.memory)],
                     spec_.in_place ? ", in place" : "", ", seed ", spec_.seed);
}

}  // namespace xla_like::test
