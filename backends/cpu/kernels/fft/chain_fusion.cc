#include "xla_like/backends/cpu/kernels/fft/chain_fusion.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "xla_like/backends/cpu/kernels/fft/chain_layout.h"
#include "xla_like/backends/cpu/kernels/fft/chain_members.h"
#include "xla_like/backends/cpu/kernels/fft/tile_kernels.h"
#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like::kernels {
namespace fft {
namespace {

using Members = std::vector<HloInstruction*>;

// These keep the search linear in the size of the module.
constexpr size_t kMaxBeforeFft = 24, kMaxMembers = 96;
// Below this, idle lanes cost less than a step of its own would.
constexpr int64_t kSmallArrayBytes = 16 << 10;

bool HasOpcode(InstructionSpan instructions, HloOpcode opcode) {
  return std::ranges::count(instructions, opcode, &HloInstruction::opcode) > 0;
}

// FFTW is faster on contiguous rows that are very short, or few and of a length that it does best.
bool SuitsFftw(const HloInstruction& fft) {
  const auto& [type, lengths] = fft.fft();
  if (lengths.size() > 1 || type == FftType::kRfft || type == FftType::kIrfft) return false;
  const int64_t length = lengths[0], lane_bytes = fft.shape().byte_size() / length;
  const bool idles_lanes = lane_bytes < 4 * kLineBytes && lane_bytes % kLineBytes != 0;
  return length <= 16 || (idles_lanes && length <= 4096 && std::has_single_bit<uint64_t>(length));
}

// Too few transforms to fill half of the lanes are faster one at a time.
bool IsWorthFusing(InstructionSpan members) {
  const std::optional<Chain> chain = TraceChain(members);
  const auto is_no_reshape = [](const HloInstruction* member) {
    return member->opcode() != HloOpcode::kReshape;
  };
  if (!chain.has_value() || (std::ranges::count_if(members, is_no_reshape) == 1 &&
                             SuitsFftw(**std::ranges::find_if(members, is_no_reshape)))) {
    return false;
  }
  const bool exchanges = HasOpcode(members, HloOpcode::kAllToAll);
  if (exchanges && members.back()->shape().byte_size() <= kSmallArrayBytes) return true;
  return std::ranges::all_of(LayOutChain(*chain).passes, [&](const PassLayout& pass) {
    const int64_t lanes = pass.lane == kNoDigit ? 1 : chain->digits.SizeOf(pass.lane);
    return lanes * chain->element_bytes >= kLineBytes / (exchanges ? 4 : 2);
  });
}

class ChainFinder {
 public:
  explicit ChainFinder(bool may_exchange) : may_exchange_(may_exchange) {}

  // The longest chain through `fft`, or nothing.
  Members Around(HloInstruction* fft) const {
    if (!MayJoin(*fft)) return {};
    Members line = {fft};
    while (line.size() <= kMaxBeforeFft) {
      HloInstruction* earlier = line.back()->operand(ChainOperand(*line.back()).value_or(0));
      if (Successor(*earlier) != line.back() || !MayJoin(*earlier)) break;
      line.push_back(earlier);
    }
    std::ranges::reverse(line);
    const size_t position = line.size() - 1;
    while (line.size() < kMaxMembers && Successor(*line.back()) != nullptr) {
      line.push_back(Successor(*line.back()));
    }
    for (size_t begin = 0; begin <= position; ++begin) {
      const InstructionSpan rest = InstructionSpan(line).subspan(begin);
      const InstructionSpan chain = rest.first(LongestChain(rest));
      if (begin + chain.size() > position && IsWorthFusing(chain)) {
        return {chain.begin(), chain.end()};
      }
    }
    return IsWorthFusing({fft}) ? Members{fft} : Members();
  }

 private:
  bool MayJoin(const HloInstruction& instruction) const {
    return ChainOperand(instruction).has_value() && instruction.control_predecessors().empty() &&
           instruction.control_successors().empty() &&
           (may_exchange_ || instruction.opcode() != HloOpcode::kAllToAll);
  }

  HloInstruction* Successor(const HloInstruction& instruction) const {
    if (!HasOneUse(instruction)) return nullptr;
    const auto [user, operand] = instruction.uses()[0];
    return MayJoin(*user) && ChainOperand(*user) == operand ? user : nullptr;
  }

  const bool may_exchange_;
};

// The first operand is the chain's input, and the others are tables.
void Fuse(const Members& members) {
  HloInstruction& last = *members.back();
  HloComputation& fused =
      *last.parent()->parent()->AddComputation(absl::StrCat("fused_", last.name()));
  Instructions operands, sides;
  const auto pass_in = [&](HloInstruction* operand) {
    operands.push_back(operand);
    HloInstruction* parameter = fused.AddParameter(operand->shape());
    parameter->set_name(absl::StrCat("operand.", parameter->parameter_number()));
    return parameter;
  };
  HloInstruction* value = pass_in(members[0]->operand(ChainOperand(*members[0]).value_or(0)));
  for (const HloInstruction* member : members) {
    Instructions inputs(member->operand_count(), value);
    if (inputs.size() > 1) {
      const int side = 1 - ChainOperand(*member).value_or(0);
      HloInstruction* other = sides.emplace_back(member->operand(side));
      Instructions table;
      if (other->opcode() == HloOpcode::kBroadcast) {
        table = {RealSplat(*other) ? fused.AddClone(*other->operand(0), {})
                                   : pass_in(other->operand(0))};
      }
      inputs[side] = fused.AddClone(*other, table);
    }
    value = fused.AddClone(*member, inputs);
  }
  fused.set_root(value);

  last.Reset({.opcode = HloOpcode::kFusion,
              .shape = last.shape(),
              .operands = operands,
              .called = {&fused},
              .attributes = FusionKind::kCustom});
  for (size_t i = members.size() - 1; i-- > 0;) last.parent()->Remove(members[i]);
  for (HloInstruction* side : sides) RemoveIfUnused(side);
}

}  // namespace
}  // namespace fft

// A fused exchange holds its rank until the peers have come. Where ranks choose their own order of
// waiting, in branches or with sends and receives, an all-to-all therefore stays as it is.
void FuseFftChains(const HloModule& module, absl::Span<HloComputation* const> computations) {
  std::vector<HloInstruction*> transforms;
  bool has_transfers = false;
  for (const HloComputation* computation : computations) {
    for (HloInstruction* instruction : computation->instructions()) {
      if (instruction->opcode() == HloOpcode::kFft) transforms.push_back(instruction);
      has_transfers |= IsPointToPoint(instruction->opcode());
    }
  }
  if (transforms.empty()) return;
  const Effects effects(module);
  for (HloInstruction* transform : transforms) {
    if (transform->is_removed() || transform->opcode() != HloOpcode::kFft) continue;
    const fft::ChainFinder finder(!has_transfers && !effects.IsConditional(*transform->parent()));
    if (const fft::Members members = finder.Around(transform); !members.empty()) fft::Fuse(members);
  }
}

}  // namespace xla_like::kernels
