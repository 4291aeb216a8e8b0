#include "xla_like/io/array_comparison.h"

#include <cmath>
#include <complex>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/narrow_float.h"
#include "xla_like/hlo/literal.h"
#include "xla_like/hlo/printer.h"

namespace xla_like {
namespace {

using Number = std::complex<double>;

template <typename T>
T Load(const std::byte* element) {
  T value;
  std::memcpy(static_cast<void*>(&value), element, sizeof(T));
  return value;
}

Number LoadNumber(ElementType type, const std::byte* element) {
  switch (type) {
    case ElementType::kF32:
      return Load<float>(element);
    case ElementType::kF64:
      return Load<double>(element);
    case ElementType::kC64:
      return Load<std::complex<float>>(element);
    case ElementType::kC128:
      return Load<Number>(element);
    default:
      return DecodeNarrowFloat(
          type, ByteWidth(type) == 2 ? Load<uint16_t>(element) : Load<uint8_t>(element));
  }
}

bool IsNan(Number value) { return std::isnan(value.real()) || std::isnan(value.imag()); }

bool IsClose(Number got, Number want, Tolerance tolerance) {
  if (got == want || (IsNan(got) && IsNan(want))) return true;
  const double error = std::abs(got - want);
  return std::isfinite(error) && error <= tolerance.absolute + tolerance.relative * std::abs(want);
}

std::string IndexText(const Shape& shape, int64_t position) {
  Dims index = RowMajorStrides(shape.dims());
  for (int d = 0; d < shape.rank(); ++d) index[d] = position / index[d] % shape.dim(d);
  return absl::StrCat("[", absl::StrJoin(index, ","), "]");
}

}  // namespace

std::optional<std::string> DescribeMismatch(const Shape& shape, const std::byte* got,
                                            const std::byte* want, Tolerance tolerance) {
  const int64_t count = shape.element_count();
  if (count == 0 || std::memcmp(got, want, shape.byte_size()) == 0) return std::nullopt;
  const ElementType type = shape.type();
  const int64_t width = ByteWidth(type);
  const bool inexact = IsFloat(type) || IsComplex(type);
  int64_t first = 0;
  int64_t differing = 0;
  for (int64_t i = 0; i < count; ++i) {
    const std::byte* a = got + i * width;
    const std::byte* b = want + i * width;
    const bool passes = inexact ? IsClose(LoadNumber(type, a), LoadNumber(type, b), tolerance)
                                : std::memcmp(a, b, width) == 0;
    if (!passes && differing++ == 0) first = i;
  }
  if (differing == 0) return std::nullopt;
  return absl::StrCat("at ", IndexText(shape, first), ": got ", ElementText(type, got, first),
                      ", expected ", ElementText(type, want, first), " (", differing, " of ", count,
                      " elements differ)");
}

std::string ElementText(ElementType type, const std::byte* array, int64_t index) {
  Literal scalar(Shape::Scalar(type));
  std::memcpy(scalar.mutable_bytes().data(), array + index * ByteWidth(type), ByteWidth(type));
  return PrintLiteral(scalar);
}

}  // namespace xla_like
