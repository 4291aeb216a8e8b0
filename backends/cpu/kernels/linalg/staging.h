// Brings the operands of a dot or a convolution into the type and order that Gemm takes.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_STAGING_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_STAGING_H_

#include "xla_like/backends/common/patterns.h"
#include "xla_like/backends/cpu/kernels/kernel_support.h"
#include "xla_like/backends/cpu/kernels/tile/program.h"

namespace xla_like::kernels {

// A complex product is one real product: the left operand and the result are read as real matrices
// with twice the columns, and each x + iy on the right becomes the square ((x, y), (-y, x)).
inline int64_t RealsPerElement(ElementType type) { return IsComplex(type) ? 2 : 1; }

// An array in memory. The offset and strides are in elements.
struct ArrayView {
  ElementType type;
  Dims strides;
  int64_t offset = 0;
};

class Staging {
 public:
  static absl::StatusOr<Staging> Converting(const Dims& dims, const ArrayView& from,
                                            const ArrayView& to);
  // To dense right operands of `type`. Their columns are the last `columns` elements of `dims`.
  static absl::StatusOr<Staging> ToRightOperand(const Dims& dims, const ArrayView& from,
                                                ElementType type, int64_t columns);

  void Run(const std::byte* from, std::byte* to, Workers* workers) const {
    program_.Run({&from, &to, nullptr, workers});
  }

 private:
  static absl::StatusOr<Staging> Compile(const Graph& graph);

  Program program_;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_STAGING_H_
