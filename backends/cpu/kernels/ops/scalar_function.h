// A computation of scalars, applied to whole arrays.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_SCALAR_FUNCTION_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_SCALAR_FUNCTION_H_

#include <optional>
#include <vector>

#include "xla_like/backends/common/elemental/scalar_computation.h"
#include "xla_like/backends/cpu/kernels/kernel_support.h"
#include "xla_like/backends/cpu/kernels/tile/program.h"

namespace xla_like::kernels {

class ScalarFunction {
 public:
  // `device` supplies the kernels for a computation that EmitScalars declines.
  static absl::StatusOr<ScalarFunction> Compile(const HloComputation& computation,
                                                const Device& device);

  // The one lane kernel that is all of the function, or null.
  LaneKernel AsLaneKernel(int64_t count) const { return count == 1 ? for_one_ : for_many_; }

  // Such a function has no loop, and so may be applied to elements that go unused.
  bool runs_in_vectors() const { return interpreter_ == nullptr; }

  // The arrays are dense, and hold `count` elements. A result may be one of the operands.
  void Apply(const std::byte* const* operands, std::byte* const* results, int64_t count) const {
    if (for_many_ != nullptr) {
      AsLaneKernel(count)(operands[0], operands[1], nullptr, results[0], count, 0);
    } else if (interpreter_ == nullptr) {
      program_.RunLength(operands, results, count);
    } else {
      Interpret(operands, results, count);
    }
  }

 private:
  bool CompileProgram(const HloComputation& computation);
  void Interpret(const std::byte* const* operands, std::byte* const* results, int64_t count) const;

  // From the quickest form to the most general. The first that is present runs.
  LaneKernel for_one_ = nullptr;
  LaneKernel for_many_ = nullptr;
  Program program_;
  std::shared_ptr<const Kernel> interpreter_;
  Dims operand_widths_, result_widths_;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_SCALAR_FUNCTION_H_
