#include "xla_like/runtime/constant_evaluator.h"

#include <vector>

#include "xla_like/core/status.h"
#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

absl::StatusOr<Literal> EvaluateConstant(const Device& device, const HloInstruction& instruction) {
  if (!instruction.shape().is_array()) return Unimplemented("only arrays are folded");
  XL_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, device.CompileKernel(instruction));
  std::vector<const std::byte*> operands;
  for (const HloInstruction* operand : instruction.operands()) {
    operands.push_back(operand->literal().bytes().data());
  }
  Literal result(instruction.shape());
  std::byte* const data = result.mutable_bytes().data();
  std::vector<CacheLine> scratch(kernel->scratch_bytes() / kCacheLineBytes + 1);
  kernel->Run({operands.data(), &data, scratch[0].bytes, nullptr});
  return result;
}

}  // namespace xla_like::runtime
