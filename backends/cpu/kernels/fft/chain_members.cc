#include "xla_like/backends/cpu/kernels/fft/chain_members.h"

#include <algorithm>
#include <cmath>

#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like::kernels::fft {
namespace {

using enum HloOpcode;

// Whether a pad or slice only adds zeros at the ends of dimensions, or cuts the ends off.
bool OnlyResizes(const HloInstruction& instruction) {
  if (instruction.opcode() == kSlice) {
    const SliceBounds& bounds = instruction.slice();
    return std::ranges::count(bounds.starts, 0) == std::ssize(bounds.starts) &&
           std::ranges::count(bounds.strides, 1) == std::ssize(bounds.strides);
  }
  const HloInstruction& filler = *instruction.operand(1);
  return filler.opcode() == kConstant && filler.literal() == Literal(filler.shape()) &&
         std::ranges::all_of(instruction.padding(), [](const PaddingDimension& dimension) {
           return dimension.low == 0 && dimension.interior == 0;
         });
}

}  // namespace

std::optional<double> RealSplat(const HloInstruction& instruction) {
  const Literal* value = SplatValue(instruction);
  if (value == nullptr || !std::isnormal(value->GetDouble(0))) return std::nullopt;
  const bool is_real = *value == Literal::Scalar(value->shape().type(), value->GetDouble(0));
  return is_real ? std::optional(value->GetDouble(0)) : std::nullopt;
}

std::optional<int> ChainOperand(const HloInstruction& instruction) {
  const auto is_data = [](const Shape& shape) {
    return shape.is_array() && shape.element_count() > 0 &&
           (IsComplex(shape.type()) || shape.type() == ElementType::kF32 ||
            shape.type() == ElementType::kF64);
  };
  if (instruction.operand_count() == 0 || !is_data(instruction.shape()) ||
      !is_data(instruction.operand(0)->shape())) {
    return std::nullopt;
  }
  const auto first_if = [](bool condition) { return condition ? std::optional(0) : std::nullopt; };
  switch (instruction.opcode()) {
    case kFft:
    case kReshape:
    case kTranspose:
      return 0;
    case kAllToAll:
      return first_if(!instruction.dimensions().empty());
    case kPad:
    case kSlice:
      return first_if(OnlyResizes(instruction));
    case kDivide:
      return first_if(RealSplat(*instruction.operand(1)).has_value());
    case kMultiply:
      if (instruction.operand(1)->opcode() == kBroadcast) return 0;
      return instruction.operand(0)->opcode() == kBroadcast ? std::optional(1) : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace xla_like::kernels::fft
