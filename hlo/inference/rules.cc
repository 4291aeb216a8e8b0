#include "xla_like/hlo/inference/rules.h"

#include "xla_like/hlo/size_limits.h"

namespace xla_like {
namespace {

std::string TextOf(absl::string_view text) { return std::string(text); }
std::string TextOf(int64_t number) { return absl::StrCat(number); }
std::string TextOf(const Dims* dims) { return DimsToString(*dims); }
std::string TextOf(const Shape* shape) { return shape->ToString(); }

}  // namespace

absl::Status Expected(std::initializer_list<MessagePart> parts) {
  constexpr size_t kLongestPart = 400;
  std::string message = "expected ";
  for (const MessagePart& part : parts) {
    const std::string text = std::visit([](auto value) { return TextOf(value); }, part.value);
    absl::StrAppend(&message, text.substr(0, kLongestPart),
                    text.size() > kLongestPart ? "..." : "");
  }
  return absl::InvalidArgumentError(message);
}

std::vector<Shape> OperandShapes(const HloOp& op) {
  std::vector<Shape> shapes;
  shapes.reserve(op.operands.size());
  for (const HloInstruction* operand : op.operands) shapes.push_back(operand->shape());
  return shapes;
}

Shape OneOrTuple(std::vector<Shape> shapes) {
  return shapes.size() == 1 ? shapes[0] : Shape::Tuple(std::move(shapes));
}

bool IsModest(int64_t value) { return value >= -kMaxShapeBytes && value <= kMaxShapeBytes; }

absl::Status CheckDimensions(const char* what, int64_t rank, const Dims& first,
                             const Dims& second) {
  Dims all = first;
  all.insert(all.end(), second.begin(), second.end());
  Dims seen(rank);
  for (int64_t dim : all) {
    XL_REQUIRE(dim >= 0 && dim < rank && seen[dim]++ == 0, what,
               " to be distinct and in the range of a rank-", rank, " array, found ", all);
  }
  return absl::OkStatus();
}

absl::Status CheckOneDimension(const HloOp& op, const Shape& shape) {
  XL_REQUIRE(op.dimensions.size() == 1, "one dimension, found ", op.dimensions);
  return CheckDimensions("dimensions", shape.rank(), op.dimensions);
}

absl::Status CheckCallee(const HloOp& op, size_t index, absl::Span<const Shape> parameters,
                         const Shape& result) {
  XL_REQUIRE(index < op.called.size(), "a computation to call, found none");
  const HloComputation& callee = *op.called[index];
  const absl::string_view name = callee.name();
  XL_REQUIRE(callee.parameters().size() == parameters.size(), "\"", name, "\" to have ",
             std::ssize(parameters), " parameters, found ", std::ssize(callee.parameters()));
  for (int64_t i = 0; i < std::ssize(parameters); ++i) {
    XL_REQUIRE(callee.parameter(i)->shape() == parameters[i], "parameter ", i, " of \"", name,
               "\" to be ", parameters[i], ", found ", callee.parameter(i)->shape());
  }
  XL_REQUIRE(callee.root()->shape() == result, "\"", name, "\" to give ", result, ", found ",
             callee.root()->shape());
  return absl::OkStatus();
}

absl::Status CheckReducer(const HloOp& op, size_t index, absl::Span<const Shape> arrays) {
  std::vector<Shape> scalars;
  for (const Shape& array : arrays) scalars.push_back(Shape::Scalar(array.type()));
  const Shape result = OneOrTuple(scalars);
  for (const Shape& array : arrays) scalars.push_back(Shape::Scalar(array.type()));
  return CheckCallee(op, index, scalars, result);
}

absl::Status CheckSameDims(absl::Span<const Shape> arrays) {
  for (const Shape& array : arrays) {
    XL_REQUIRE(array.dims() == arrays[0].dims(), "operands of the same dimensions, found ",
               arrays[0], " and ", array);
  }
  return absl::OkStatus();
}

absl::StatusOr<Dims> WindowPlaces(const Window& window, const Dims& sizes) {
  XL_REQUIRE(window.size() == sizes.size(), "a window of ", std::ssize(sizes),
             " dimensions, found ", std::ssize(window));
  Dims places;
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    const WindowDimension& w = window[i];
    for (int64_t value : {w.size, w.stride, w.base_dilation, w.window_dilation}) {
      XL_REQUIRE(value > 0 && IsModest(value), "a window whose size, stride and dilations are from",
                 " 1 to 2^48, found ", value, " in dimension ", i);
    }
    XL_REQUIRE(IsModest(w.padding_low) && IsModest(w.padding_high) &&
                   sizes[i] <= kMaxShapeBytes / w.base_dilation &&
                   w.size <= kMaxShapeBytes / w.window_dilation,
               "padding and dilated sizes of at most 2^48, found more in dimension ", i);
    const int64_t dilated = sizes[i] == 0 ? 0 : (sizes[i] - 1) * w.base_dilation + 1;
    const int64_t padded = w.padding_low + dilated + w.padding_high;
    const int64_t extent = (w.size - 1) * w.window_dilation + 1;
    places.push_back(padded < extent ? 0 : (padded - extent) / w.stride + 1);
  }
  return places;
}

}  // namespace xla_like
