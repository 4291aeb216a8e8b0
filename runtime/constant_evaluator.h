// Folds constants with the device's own kernels, so that folding never changes a result.

#ifndef XLA_LIKE_RUNTIME_CONSTANT_EVALUATOR_H_
#define XLA_LIKE_RUNTIME_CONSTANT_EVALUATOR_H_

#include "absl/status/statusor.h"
#include "xla_like/hlo/module.h"
#include "xla_like/runtime/device.h"

namespace xla_like::runtime {

// `instruction` computes one array from constants, and `device` runs on the host's memory.
absl::StatusOr<Literal> EvaluateConstant(const Device& device, const HloInstruction& instruction);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_CONSTANT_EVALUATOR_H_
