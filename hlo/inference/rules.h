// The shape rules, by family, and what they share. Each may assume that the number of operands is
// right for the opcode, and the array families that all operands are arrays.

#ifndef XLA_LIKE_HLO_INFERENCE_RULES_H_
#define XLA_LIKE_HLO_INFERENCE_RULES_H_

#include <initializer_list>
#include <optional>
#include <variant>

#include "absl/status/statusor.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/module.h"

// Unless `condition` holds, returns the error "expected " followed by the other arguments.
#define XL_REQUIRE(condition, ...)    \
  do {                                \
    if (!(condition)) [[unlikely]]    \
      return Expected({__VA_ARGS__}); \
  } while (false)

namespace xla_like {

// A part of a message. It is turned into text only if there is an error to report.
struct MessagePart {
  MessagePart(const char* text) : value(text) {}
  MessagePart(absl::string_view text) : value(text) {}
  MessagePart(int64_t number) : value(number) {}
  MessagePart(const Dims& dims) : value(&dims) {}
  MessagePart(const Shape& shape) : value(&shape) {}
  std::variant<const char*, absl::string_view, int64_t, const Dims*, const Shape*> value;
};
[[gnu::cold]] absl::Status Expected(std::initializer_list<MessagePart> parts);

using ShapeOr = absl::StatusOr<Shape>;

ShapeOr InferElementwise(const HloOp& op);
ShapeOr InferDataMovement(const HloOp& op);
ShapeOr InferGather(const HloOp& op);
ShapeOr InferScatter(const HloOp& op);
ShapeOr InferReduction(const HloOp& op);
ShapeOr InferScan(const HloOp& op);
ShapeOr InferLinearAlgebra(const HloOp& op);
ShapeOr InferCollective(const HloOp& op, std::optional<int64_t> group_size);
ShapeOr InferPointToPoint(const HloOp& op);
ShapeOr InferAsync(const HloOp& op, std::optional<int64_t> group_size);

inline const Shape& OperandShape(const HloOp& op, size_t index) {
  return op.operands[index]->shape();
}
std::vector<Shape> OperandShapes(const HloOp& op);
// The one shape, or a tuple of several.
Shape OneOrTuple(std::vector<Shape> shapes);
// Whether a number may take part in a sum of a few others without overflow.
bool IsModest(int64_t value);

// The dimensions in both lists together are distinct and below `rank`.
absl::Status CheckDimensions(const char* what, int64_t rank, const Dims& first,
                             const Dims& second = {});
// `op` has exactly one of `dimensions`, and `shape` has it.
absl::Status CheckOneDimension(const HloOp& op, const Shape& shape);
// `op.called[index]` takes `parameters` and gives `result`.
absl::Status CheckCallee(const HloOp& op, size_t index, absl::Span<const Shape> parameters,
                         const Shape& result);
// `op.called[index]` combines two sets of scalars, with the types of `arrays`, into one.
absl::Status CheckReducer(const HloOp& op, size_t index, absl::Span<const Shape> arrays);
absl::Status CheckSameDims(absl::Span<const Shape> arrays);
// The number of places that the window takes in each dimension.
absl::StatusOr<Dims> WindowPlaces(const Window& window, const Dims& sizes);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_INFERENCE_RULES_H_
