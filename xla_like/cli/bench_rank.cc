#include "xla_like/cli/bench_rank.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "xla_like/core/host_access.h"
#include "xla_like/core/narrow_float.h"
#include "xla_like/core/status.h"

namespace xla_like::bench {
namespace {

template <typename T>
void Store(T value, std::byte* to, int64_t width) {
  std::memset(to, 0, width);
  std::memcpy(to, &value, std::min<size_t>(sizeof(T), width));
}

Arithmetic ArithmeticOf(ElementType type, ReductionKind reduction) {
  Arithmetic arithmetic;
  arithmetic.encode = [type, width = ByteWidth(type)](int64_t value, std::byte* to) {
    if (IsInteger(type)) return Store(value, to, width);
    if (IsNarrowFloat(type)) return Store(EncodeNarrowFloat(type, value), to, width);
    if (type == ElementType::kF32 || type == ElementType::kC64)
      return Store<float>(value, to, width);
    Store<double>(value, to, width);
  };
  arithmetic.reduce = [reduction](int64_t a, int64_t b) {
    if (reduction == ReductionKind::kSum) return a + b;
    if (reduction == ReductionKind::kProduct) return a * b;
    return reduction == ReductionKind::kMin ? std::min(a, b) : std::max(a, b);
  };
  if (reduction == ReductionKind::kProduct) arithmetic.num_varying_ranks = 3;
  return arithmetic;
}

// Calls the communicator as a user would, so that each call pays for its checks and its future.
class OurLibrary final : public Library {
 public:
  OurLibrary(const Plan& plan, Collectives& collectives, Communicator& communicator,
             const BufferView& input, const BufferView& output)
      : type_(plan.type),
        reduction_(plan.reduction),
        collectives_(collectives),
        communicator_(communicator),
        send_(input),
        recv_(output) {}

  std::function<void()> Prepare(const Problem& problem, std::byte* input,
                                std::byte* output) override {
    host_input_ = BufferView(input, send_.bytes());
    host_output_ = BufferView(output, recv_.bytes());
    const int rank = problem.rank;
    const RankId root(0);
    switch (problem.op) {
      case Op::kAllReduce:
        return [this] { Await(communicator_.AllReduce(send_, recv_, type_, reduction_)); };
      case Op::kAllGather:
        return [this] { Await(communicator_.AllGather(send_, recv_, type_)); };
      case Op::kReduceScatter:
        return [this] { Await(communicator_.ReduceScatter(send_, recv_, type_, reduction_)); };
      case Op::kAllToAll:
        return [this] { Await(communicator_.AllToAll(send_, recv_, type_)); };
      case Op::kBroadcast:
        // The peers' broadcasts have one buffer.
        if (rank == 0) recv_ = send_, host_output_ = host_input_;
        return [this, root] { Await(communicator_.Broadcast(send_, recv_, type_, root)); };
      case Op::kReduce:
        return [this, root] { Await(communicator_.Reduce(send_, recv_, type_, reduction_, root)); };
      case Op::kPermute:
        return [this, source = RankId((rank + problem.num_ranks - 1) % problem.num_ranks),
                target = RankId((rank + 1) % problem.num_ranks)] {
          Await(communicator_.CollectivePermute(send_, recv_, type_, source, {&target, 1}));
        };
      case Op::kRaggedAllToAll:
        return PrepareRagged(problem);
      case Op::kSendRecv:
        return [this, rank, peer = RankId(problem.partner())] {
          if (peer.value() < 0) return;
          Await(rank % 2 == 0 ? communicator_.Send(send_, type_, peer)
                              : communicator_.Recv(recv_, type_, peer));
        };
      case Op::kBarrier:
        break;
    }
    return [this] { Await(communicator_.Barrier()); };
  }

  // A forced tree would let its root out first, which hides a broadcast's latency. An all-to-all
  // lets all ranks out together.
  void Barrier() override {
    Await(collectives_.options().algorithm.empty()
              ? communicator_.Barrier()
              : communicator_.AllToAll(BufferView(), BufferView(), ElementType::kU8));
  }

  void MaxOverRanks(std::span<double> values) override {
    const BufferView view = BufferView::Of(values);
    Await(communicator_.AllReduce(view, view, ElementType::kF64, ReductionKind::kMax));
  }

  void UploadInput() override {
    if (send_.kind() == MemoryKind::kDevice) status_.Update(collectives_.Copy(host_input_, send_));
  }
  void DownloadResult() override {
    if (recv_.kind() == MemoryKind::kDevice) status_.Update(collectives_.Copy(recv_, host_output_));
  }

  bool failed() const override { return !status_.ok(); }
  const absl::Status& status() const { return status_; }

 private:
  void Await(const Future& future) { status_.Update(future.Await()); }

  std::function<void()> PrepareRagged(const Problem& problem) {
    std::vector<int64_t> input_offsets, send_sizes, output_offsets, recv_sizes;
    for (int peer = 0; peer < problem.num_ranks; ++peer) {
      input_offsets.push_back(peer * problem.count);
      send_sizes.push_back(problem.RaggedCount(problem.rank, peer));
      output_offsets.push_back(problem.rank * problem.count);
      recv_sizes.push_back(problem.RaggedCount(peer, problem.rank));
    }
    return [=, this] {
      Await(communicator_.RaggedAllToAll(
          send_, recv_, type_, {1, input_offsets, send_sizes, output_offsets, recv_sizes}));
    };
  }

  const ElementType type_;
  const Reduction reduction_;
  Collectives& collectives_;
  Communicator& communicator_;
  BufferView send_, recv_, host_input_, host_output_;
  absl::Status status_;
};

absl::StatusOr<Buffer> AllocateFor(const Plan& plan, const LaunchedRank& context, int64_t bytes) {
  if (!plan.plain_buffers) return context.collectives->Allocate(bytes);
  auto* data = static_cast<std::byte*>(std::malloc(std::max<int64_t>(bytes, 1)));
  if (data == nullptr)
    return absl::ResourceExhaustedError(absl::StrCat("cannot allocate ", bytes, " bytes"));
  return Buffer({data, std::free}, bytes, MemoryKind::kPlain);
}

}  // namespace

absl::StatusOr<std::vector<Measurement>> MeasureOnRank(const Plan& plan,
                                                       const LaunchedRank& context) {
  XL_ASSIGN_OR_RETURN(const std::unique_ptr<Communicator> communicator, context.ConnectAll());
  const int64_t width = ByteWidth(plan.type);
  const int64_t shift = plan.offset * width;
  std::vector<Measurement> measurements;
  for (const auto& [op, bytes] : plan.cells) {
    const Problem problem(op, bytes, width, context.rank, context.num_ranks);
    XL_ASSIGN_OR_RETURN(const Buffer input,
                        AllocateFor(plan, context, problem.input_bytes + shift));
    XL_ASSIGN_OR_RETURN(const Buffer output,
                        AllocateFor(plan, context, problem.output_bytes + shift));
    XL_ASSIGN_OR_RETURN(const Buffer host_input, OnHost(*context.collectives, input));
    XL_ASSIGN_OR_RETURN(const Buffer host_output, OnHost(*context.collectives, output));
    OurLibrary library(plan, *context.collectives, *communicator,
                       input.view(shift, problem.input_bytes),
                       output.view(shift, problem.output_bytes));
    measurements.push_back(Measure(library, problem, ArithmeticOf(plan.type, plan.reduction),
                                   plan.settings, host_input.data() + shift,
                                   host_output.data() + shift));
    XL_RETURN_IF_ERROR(library.status());
  }
  return measurements;
}

}  // namespace xla_like::bench
