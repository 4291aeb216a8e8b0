#include <algorithm>

#include "xla_like/core/status.h"
#include "xla_like/hlo/proto/values.h"
#include "xla_like/hlo/text/shape_reader.h"

namespace xla_like::hlo_proto {
namespace {

namespace shape_proto = pb::ShapeProto;

constexpr int NumberOf(absl::string_view type) {
  for (const Field& value : pb::PrimitiveType::kMembers) {
    if (value.name == type) return value.number;
  }
  return 0;
}

constexpr auto kTypeNumbers = [] {
  std::array<int, kElementTypes.size()> numbers = {};
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = NumberOf(kElementTypes[i].name);
  return numbers;
}();
static_assert(std::ranges::count(kTypeNumbers, 0) == 0, "hlo.proto lacks an element type");
constexpr int kTuple = NumberOf("tuple");
constexpr int kToken = NumberOf("token");

bool HasNonzero(Message& in, const Field& field) {
  return std::ranges::any_of(in.Ints(field), [](int64_t value) { return value != 0; });
}

Shape WithLayout(Message& in, const Shape& shape) {
  Message layout(in, shape_proto::layout);
  layout.IgnoreRest();
  if (HasNonzero(layout, pb::LayoutProto::dim_level_types)) {
    in.Fail(Unimplemented("expected a dense array, found dim_level_types of a sparse one"));
  }
  const Dims order = layout.Ints(pb::LayoutProto::minor_to_major);
  if (order.empty()) return shape;
  if (IsPermutation(order, shape.rank())) return shape.WithLayout(order);
  in.Fail(InvalidArgument("expected a layout that names each dimension of ", shape.ToString(),
                          " once, found ", DimsToString(order)));
  return shape;
}

Shape DecodeArray(Message& in, int64_t type_number) {
  const size_t type = std::ranges::find(kTypeNumbers, type_number) - kTypeNumbers.begin();
  if (type == kTypeNumbers.size()) {
    in.Fail(Unimplemented("expected a shape of a supported element type, found ",
                          in.EnumName(shape_proto::element_type, type_number)));
    return {};
  }
  if (HasNonzero(in, shape_proto::is_dynamic_dimension)) {
    in.Fail(Unimplemented("expected a fixed size, found a dynamic dimension"));
  }
  return WithLayout(in, Shape(kElementTypes[type].type, in.Ints(shape_proto::dimensions)));
}

Shape DecodeNested(Message& in, int depth, int64_t& elements_left) {
  const int64_t type = in.Int(shape_proto::element_type);
  if (type != kTuple && type != kToken) return DecodeArray(in, type);
  in.Ignore(shape_proto::layout);
  if (type == kToken) return Shape::Token();
  if (depth == kMaxTupleDepth) {
    in.Fail(InvalidArgument("tuples are nested more than ", kMaxTupleDepth, " deep"));
  }
  std::vector<Shape> elements;
  in.Each(shape_proto::tuple_shapes, kMaxTupleElements, [&](Message& element) {
    if (--elements_left < 0) {
      in.Fail(InvalidArgument("a tuple has over ", kMaxTupleElements, " elements"));
    }
    elements.push_back(DecodeNested(element, depth + 1, elements_left));
  });
  return Shape::Tuple(std::move(elements));
}

}  // namespace

Shape DecodeShape(Message& in) {
  int64_t elements_left = kMaxTupleElements;
  Shape shape = DecodeNested(in, 0, elements_left);
  in.Fail(CheckShapeLimits(shape));
  return in.ok() ? std::move(shape) : Shape();
}

Shape DecodeShape(Message& parent, const Field& field) {
  Message in(parent, field);
  return DecodeShape(in);
}

void EncodeShape(Encoder& out, const Field& field, const Shape& shape) {
  out.Nested(field, [&] {
    out.Int(shape_proto::element_type, shape.is_tuple()   ? kTuple
                                       : shape.is_token() ? kToken
                                                          : kTypeNumbers[int(shape.type())]);
    for (const Shape& element : shape.elements()) {
      EncodeShape(out, shape_proto::tuple_shapes, element);
    }
    if (!shape.is_array()) return;
    out.Ints(shape_proto::dimensions, shape.dims());
    out.Nested(shape_proto::layout, [&] {
      out.Ints(pb::LayoutProto::minor_to_major, shape.minor_to_major());
      out.Int(pb::LayoutProto::tail_padding_alignment_in_elements, 1);
    });
  });
}

}  // namespace xla_like::hlo_proto
