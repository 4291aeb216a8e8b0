// How each lane operation is written in CUDA.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_CODEGEN_OPERATIONS_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_CODEGEN_OPERATIONS_H_

#include <string>

#include "xla_like/backends/common/elemental/graph.h"

namespace xla_like::kernels::cuda {

struct Formula {
  // With $0, $1 and $2 for the inputs.
  std::string text;
  // The types as which it reads their bits, and gives its own.
  ElementType input, result;
};

// For a node of the kind kOp.
Formula FormulaOf(const Node& node);

// The reducer of device/reducers.cuh for an associative operation.
std::string BuiltInReducer(LaneOp op, ElementType type);

// `value`, which is of type `from`, as the same bits in `to`.
std::string Reinterpret(const std::string& value, ElementType from, ElementType to);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_CODEGEN_OPERATIONS_H_
