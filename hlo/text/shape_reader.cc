#include "xla_like/hlo/text/shape_reader.h"

#include "absl/strings/ascii.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like {
namespace {

// Braces after a shape may also open a computation or a literal.
bool AtLayout(Scanner& in, bool before_literal) {
  if (before_literal && in.PeekAdjacent() != '{') return false;
  const size_t begin = in.Mark();
  if (!in.Consume('{')) return false;
  const char next = in.Peek();
  in.Rewind(begin);
  return absl::ascii_isdigit(next) || next == ':' || next == '}';
}

Shape ReadLayout(Scanner& in, const Shape& shape) {
  const size_t begin = in.Mark();
  in.Expect('{');
  Dims order;
  while (absl::ascii_isdigit(in.Peek())) {
    order.push_back(in.Integer());
    in.Consume(',');
  }
  if (in.Consume(':')) {
    while (in.ok() && in.Peek() != '}') {
      if (!in.Consume('#') && !in.Consume('*')) in.RawValue();
    }
  }
  in.Expect('}');
  if (IsPermutation(order, shape.rank())) return shape.WithLayout(order);
  in.Fail(begin, InvalidArgument("expected a layout that names each dimension of ",
                                 shape.ToString(), " once, found ", DimsToString(order)));
  return shape;
}

Shape ReadArrayOrToken(Scanner& in, bool before_literal) {
  const size_t begin = in.Mark();
  const absl::string_view name = in.Run("");
  const std::optional<ElementType> type = ElementTypeFromName(name);
  if (!type && name != "token") {
    in.Rewind(begin);
    in.FailExpecting("a shape of a supported element type, such as f32[2,3]");
  }
  Dims dims;
  in.List('[', ']', [&] {
    if (in.Peek() == '<' || in.Peek() == '?') {
      in.Fail(in.Mark(), Unimplemented("expected a fixed size, found a dynamic dimension"));
    }
    dims.push_back(in.Integer());
  });
  if (!type) return Shape::Token();
  const Shape shape(*type, dims);
  return AtLayout(in, before_literal) ? ReadLayout(in, shape) : shape;
}

Shape ReadNested(Scanner& in, bool before_literal, int depth) {
  if (in.Peek() != '(') return ReadArrayOrToken(in, before_literal);
  if (depth == kMaxTupleDepth) {
    in.Fail(in.Mark(), InvalidArgument("tuples are nested more than ", kMaxTupleDepth, " deep"));
  }
  std::vector<Shape> elements;
  in.List('(', ')', [&] { elements.push_back(ReadNested(in, false, depth + 1)); });
  return Shape::Tuple(std::move(elements));
}

}  // namespace

bool AtShape(Scanner& in) {
  if (in.Peek() == '(') return true;
  const size_t begin = in.Mark();
  const bool found = !in.Run("").empty() && in.PeekAdjacent() == '[';
  in.Rewind(begin);
  return found;
}

Shape ReadShape(Scanner& in, bool before_literal) {
  const size_t begin = in.Mark();
  Shape shape = ReadNested(in, before_literal, 0);
  const absl::Status limits = CheckShapeLimits(shape);
  if (limits.ok()) return shape;
  in.Fail(begin, limits);
  return {};
}

absl::Status CheckShapeLimits(const Shape& shape) {
  if (shape.FitsLimits()) return absl::OkStatus();
  return InvalidArgument("expected a shape with no negative size, at most ", kMaxRank,
                         " dimensions, ", kMaxTupleElements,
                         " tuple elements and 2^48 bytes, found ", shape.ToString().substr(0, 200));
}

}  // namespace xla_like
