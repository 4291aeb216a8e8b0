// The shape that an operation's operands and attributes give it.

#ifndef XLA_LIKE_HLO_INFERENCE_INFER_SHAPE_H_
#define XLA_LIKE_HLO_INFERENCE_INFER_SHAPE_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// Also checks every attribute but a collective's groups, of which it needs only the size. It reads
// `op.shape` for what the operands leave open. The operands' shapes must fit the limits.
absl::StatusOr<Shape> InferShape(const HloOp& op, std::optional<int64_t> group_size);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_INFERENCE_INFER_SHAPE_H_
