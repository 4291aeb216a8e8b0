#include "xla_like/backends/cpu/kernels/fft/chain_kernel.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla_like/backends/cpu/kernels/fft/chain_members.h"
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
  if (pass.gather.all_to_all != nullptr) words.insert(words.begin(), "all-to-all");
  words.push_back(pass.type ? absl::StrCat(kNames[static_cast<int>(*pass.type)], " ", pass.length)
                            : "copy");
  words.insert(words.end(), pass.after.size(), "multiply");
  if (pass.scatter.all_to_all != nullptr) words.emplace_back("all-to-all");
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
    outline_.all_to_all = chain.passes[stage.end - 1].scatter.all_to_all;
    if (outline_.all_to_all == nullptr)
      outline_.all_to_all = chain.passes[stage.begin].gather.all_to_all;
    outline_.source_bytes = source.bytes;
    outline_.result_bytes = result.bytes;
    outline_.pieces = has_slabs ? chain.digits.SizeOf(stage.outer) : sweeps_[0].items();
    outline_.gathered_bytes = sweeps_.front().gathered_bytes() * ItemsInPiece(sweeps_.front());
    outline_.scattered_bytes = sweeps_.back().scattered_bytes() * ItemsInPiece(sweeps_.back());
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
    Compute(arguments, {0, outline_.pieces}, {});
  }

  void Compute(const KernelArguments& arguments, Pieces pieces, const Peers& peers) const override {
    const Peer source = {const_cast<std::byte*>(arguments.operands[0])},
               result = {arguments.results[0]};
    const std::span<const Peer> sources =
        outline_.gathered_bytes > 0 ? peers.sources : std::span(&source, 1);
    const std::span<const Peer> destinations =
        outline_.scattered_bytes > 0 ? peers.destinations : std::span(&result, 1);
    ForEachPiece(arguments, pieces, [&](int64_t piece, std::byte* scratch) {
      const Peer slabs[] = {{scratch}, {scratch + (slabs_ > 1 ? slab_bytes_ : 0)}};
      Sweep::Memory memory = {
          arguments.operands, scratch + slabs_ * slab_bytes_, {peers.rank, sources}};
      for (size_t index = 0; index < sweeps_.size(); ++index) {
        const int64_t items = ItemsInPiece(sweeps_[index]);
        memory.peers.destinations =
            index + 1 == sweeps_.size() ? destinations : std::span(&slabs[index % 2], 1);
        memory.first_item_of_messages = pieces.begin * items;
        for (int64_t i = 0; i < items; ++i) sweeps_[index].Run(piece * items + i, memory);
        memory.peers.sources = memory.peers.destinations;
      }
    });
  }

  void Pack(const KernelArguments& arguments, Pieces pieces, int sender, int receiver,
            std::byte* message) const override {
    const Sweep& sweep = sweeps_.front();
    ForEachItem(arguments, sweep, pieces, [&](int64_t item, int64_t position) {
      sweep.Pack(item, sender, receiver, arguments.operands[0],
                 message + position * sweep.gathered_bytes());
    });
  }

  void Unpack(const KernelArguments& arguments, Pieces pieces, int sender, int receiver,
              const std::byte* message) const override {
    const Sweep& sweep = sweeps_.back();
    ForEachItem(arguments, sweep, pieces, [&](int64_t item, int64_t position) {
      sweep.Unpack(item, sender, receiver, message + position * sweep.scattered_bytes(),
                   arguments.results[0]);
    });
  }

 private:
  int64_t ItemsInPiece(const Sweep& sweep) const { return sweep.items() / outline_.pieces; }

  // Calls body(item, its position among those of the pieces).
  template <typename Body>
  void ForEachItem(const KernelArguments& arguments, const Sweep& sweep, Pieces pieces,
                   const Body& body) const {
    const int64_t items = ItemsInPiece(sweep);
    ForEachPiece(arguments, pieces, [&](int64_t piece, std::byte* /*scratch*/) {
      for (int64_t item = piece * items; item < (piece + 1) * items; ++item)
        body(item, item - pieces.begin * items);
    });
  }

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

std::vector<HloInstruction*> MembersOf(const HloInstruction& fusion) {
  if (fusion.opcode() == HloOpcode::kFft) return {const_cast<HloInstruction*>(&fusion)};
  std::vector<HloInstruction*> members;
  HloInstruction* member = fusion.to_apply()->root();
  while (const std::optional<int> operand = ChainOperand(*member)) {
    members.insert(members.begin(), member);
    member = member->operand(*operand);
  }
  return members;
}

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
  const std::optional<fft::Chain> chain = fft::TraceChain(fft::MembersOf(fusion));
  if (!chain.has_value()) return Unimplemented("a transform this long needs FFTW");
  // The first stage's result may get the memory of a donated parameter, unless it reads that.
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
