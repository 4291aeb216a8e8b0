#include "xla_like/backends/cpu/kernels/fft/chain_kernel.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla_like/backends/cpu/kernels/fft/sweep.h"

namespace xla_like::kernels {
namespace fft {
namespace {

// Each thread needs scratch of its own, and a plan does not know how many there will be.
constexpr int64_t kMaxScratchBytes = 16 << 20;
constexpr int64_t kMinBytesPerThread = 256 << 10;
constexpr int64_t kMaxThreads = 64;

// "fft 4096, multiply, all-to-all".
std::string Describe(const Pass& pass) {
  constexpr const char* kNames[] = {"fft", "ifft", "rfft", "irfft"};
  std::vector<std::string> words(pass.before.size(), "multiply");
  words.push_back(pass.type ? absl::StrCat(kNames[static_cast<int>(*pass.type)], " ", pass.length)
                            : "copy");
  words.insert(words.end(), pass.after.size(), "multiply");
  if (pass.all_to_all != nullptr) words.emplace_back("all-to-all");
  return absl::StrJoin(words, ", ");
}

double FlopsOf(const DigitTree& tree, const Pass& pass) {
  const bool is_real = pass.type == FftType::kRfft || pass.type == FftType::kIrfft;
  const double transform = pass.type ? (is_real ? 2.5 : 5) * std::log2(pass.length) : 0;
  return (transform + 6.0 * (pass.before.size() + pass.after.size())) * pass.length *
         tree.SizeOf(pass.batch);
}

class Stage final : public FusedStage {
 public:
  Stage(const Chain& chain, const ChainLayout& layout, const StageLayout& stage) {
    const ArrayLayout &source = layout.arrays[stage.begin], &result = layout.arrays[stage.end];
    int64_t tile_bytes = 0;
    for (size_t index = stage.begin; index < stage.end; ++index) {
      const Pass& pass = chain.passes[index];
      tile_bytes =
          std::max(tile_bytes, sweeps_.emplace_back(chain, layout, stage, index).scratch_bytes());
      if (index > stage.begin) slab_bytes_ = std::max(slab_bytes_, layout.arrays[index].bytes);
      absl::StrAppend(&outline_.description, index > stage.begin ? ", " : "", Describe(pass));
      outline_.flops += FlopsOf(chain.digits, pass);
    }
    const bool has_slabs = sweeps_.size() > 1;
    outline_.all_to_all = chain.passes[stage.end - 1].all_to_all;
    outline_.result_bytes = result.bytes;
    outline_.pieces = has_slabs ? chain.digits.SizeOf(stage.outer) : sweeps_[0].items();
    outline_.share_bytes = sweeps_.back().share_bytes() * ItemsInPiece(sweeps_.back());
    absl::StrAppend(&outline_.description, " in ", outline_.pieces,
                    outline_.pieces == 1 ? " piece" : " pieces");

    slab_bytes_ = RoundUp(slab_bytes_, kLineBytes);
    slabs_ = std::min<int64_t>(std::ssize(sweeps_) - 1, 2);
    slot_bytes_ = slabs_ * slab_bytes_ + tile_bytes;
    slots_ = std::clamp<int64_t>(std::min({kMaxScratchBytes / slot_bytes_,
                                           result.bytes / kMinBytesPerThread, outline_.pieces}),
                                 1, kMaxThreads);
    // Each piece then writes just the bytes that it has read.
    in_place_ = outline_.all_to_all == nullptr &&
                source.Matches(result, has_slabs ? stage.outer : chain.passes[stage.begin].batch);
  }

  const Outline& outline() const override { return outline_; }
  int64_t scratch_bytes() const override { return slots_ * slot_bytes_; }
  bool MayOverwrite(int operand, int /*result*/) const override {
    return operand == 0 && in_place_;
  }

  void Run(const KernelArguments& arguments) const override {
    const Destination result = {arguments.results[0]};
    Scatter(arguments, 0, {0, outline_.pieces}, {&result, 1});
  }

  void Scatter(const KernelArguments& arguments, int rank, Pieces pieces,
               std::span<const Destination> destinations) const override {
    const int64_t first_item = pieces.begin * ItemsInPiece(sweeps_.back());
    ForEachPiece(arguments, pieces, [&](int64_t piece, std::byte* scratch) {
      Sweep::Memory memory = {arguments.operands[0], arguments.operands,
                              scratch + slabs_ * slab_bytes_};
      for (size_t index = 0; index < sweeps_.size(); ++index) {
        const bool is_last = index + 1 == sweeps_.size();
        const Destination slab = {scratch + index % 2 * slab_bytes_};
        memory.destinations = is_last ? destinations : std::span(&slab, 1);
        memory.rank = is_last ? rank : 0;
        memory.first_item_of_messages = first_item;
        const int64_t items = ItemsInPiece(sweeps_[index]);
        for (int64_t i = 0; i < items; ++i) sweeps_[index].Run(piece * items + i, memory);
        memory.source = slab.data;
      }
    });
  }

  void Unpack(const KernelArguments& arguments, int sender, Pieces pieces,
              const std::byte* message) const override {
    const Sweep& sweep = sweeps_.back();
    const int64_t items = ItemsInPiece(sweep);
    ForEachPiece(arguments, pieces, [&](int64_t piece, std::byte* /*scratch*/) {
      const std::byte* share = message + (piece - pieces.begin) * outline_.share_bytes;
      for (int64_t i = 0; i < items; ++i, share += sweep.share_bytes()) {
        sweep.Unpack(piece * items + i, sender, share, arguments.results[0]);
      }
    });
  }

 private:
  int64_t ItemsInPiece(const Sweep& sweep) const { return sweep.items() / outline_.pieces; }

  template <typename Body>
  void ForEachPiece(const KernelArguments& arguments, Pieces pieces, const Body& body) const {
    const int64_t count = pieces.end - pieces.begin, slots = std::min(slots_, count);
    const int64_t bytes = CeilDiv(outline_.result_bytes, outline_.pieces) * count;
    ParallelFor(arguments.workers, slots, CeilDiv(bytes, slots), [&](int64_t begin, int64_t end) {
      for (int64_t i = count * begin / slots; i < count * end / slots; ++i) {
        body(pieces.begin + i, arguments.scratch + begin * slot_bytes_);
      }
      FinishStreaming();
    });
  }

  Outline outline_;
  std::deque<Sweep> sweeps_;
  // A thread's slot of the scratch has the slabs between passes, and then the tiles.
  int64_t slabs_ = 0, slab_bytes_ = 0, slots_ = 0, slot_bytes_ = 0;
  bool in_place_ = false;
};

// The stages write in turn to a spare array and, if it has the room, to the result.
class LocalChain final : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& fusion) {
    XL_ASSIGN_OR_RETURN(stages_, CompileFftStages(fusion));
    operand_count_ = fusion.operand_count();
    int64_t scratch_bytes = 0, largest = 0;
    for (const auto& stage : stages_) {
      scratch_bytes = std::max(scratch_bytes, stage->scratch_bytes());
      largest = std::max(largest, stage->outline().result_bytes);
    }
    ReserveScratch(scratch_bytes);
    if (stages_.size() > 1) spare_ = ReserveScratch(largest);
    if (stages_.size() > 2 && largest > result_bytes()) second_spare_ = ReserveScratch(largest);
    return absl::OkStatus();
  }

  bool MayOverwrite(int operand, int result) const override {
    return operand == 0 && (stages_.size() > 1 || stages_[0]->MayOverwrite(operand, result));
  }

  void Run(const KernelArguments& arguments) const override {
    const std::byte** operands = XL_STACK_ARRAY(const std::byte*, operand_count_);
    std::copy_n(arguments.operands, operand_count_, operands);
    for (size_t index = 0; index < stages_.size(); ++index) {
      const size_t later = stages_.size() - 1 - index;
      std::byte* result = arguments.results[0];
      if (later % 2 == 1) result = arguments.scratch + spare_;
      if (later % 2 == 0 && later > 0 && second_spare_) result = arguments.scratch + *second_spare_;
      if (result == operands[0] && !stages_[index]->MayOverwrite(0, 0)) {
        std::memcpy(arguments.scratch + spare_, operands[0], result_bytes());
        operands[0] = arguments.scratch + spare_;
      }
      stages_[index]->Run({operands, &result, arguments.scratch, arguments.workers});
      operands[0] = result;
    }
  }

 private:
  int64_t result_bytes() const { return stages_.back()->outline().result_bytes; }

  FusedStages stages_;
  int operand_count_ = 0;
  int64_t spare_ = 0;
  std::optional<int64_t> second_spare_;
};

}  // namespace
}  // namespace fft

absl::StatusOr<FusedStages> CompileFftStages(const HloInstruction& fusion) {
  std::vector<HloInstruction*> members;
  for (HloInstruction* member = fusion.to_apply()->root(); member != nullptr;) {
    const std::optional<int> operand = fft::ChainOperand(*member);
    if (operand.has_value()) members.push_back(member);
    member = operand.has_value() ? member->operand(*operand) : nullptr;
  }
  std::ranges::reverse(members);
  const std::optional<fft::Chain> chain = members.empty() ? std::nullopt : fft::TraceChain(members);
  if (!chain.has_value()) return absl::InternalError("the fusion is no chain of transforms");
  // Unless a parameter is still in use, the first stage may be given the memory of a donated one.
  const fft::ChainLayout layout =
      fft::LayOutChain(*chain, fusion.operand(0)->opcode() == HloOpcode::kParameter);
  FusedStages stages;
  for (const fft::StageLayout& stage : layout.stages) {
    stages.push_back(std::make_shared<fft::Stage>(*chain, layout, stage));
  }
  return stages;
}

KernelOr CompileFftChain(const HloInstruction& fusion) {
  return MakeKernel<fft::LocalChain>(fusion);
}

}  // namespace xla_like::kernels
