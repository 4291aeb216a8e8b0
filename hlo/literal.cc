#include "xla_like/hlo/literal.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "xla_like/core/narrow_float.h"
#include "xla_like/hlo/elements.h"

namespace xla_like {
namespace {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T Load(const std::byte* source, size_t bytes = sizeof(T)) {
  T value{};
  std::memcpy(&value, source, bytes);
  return value;
}

template <typename T>
void Store(T value, std::byte* destination, size_t bytes = sizeof(T)) {
  std::memcpy(destination, &value, bytes);
}

bool HoldsIntegers(ElementType type) { return !IsFloat(type) && !IsComplex(type); }
bool HoldsF32(ElementType type) { return type == ElementType::kF32 || type == ElementType::kC64; }
size_t NarrowBytes(ElementType type) { return BitWidth(type) > 8 ? 2 : 1; }

}  // namespace

Literal::Literal(const Shape& shape)
    : shape_(shape.WithDefaultLayout()), bytes_(shape.byte_size()) {}

Literal Literal::Scalar(ElementType type, double value) {
  Literal literal(Shape::Scalar(type));
  literal.SetDouble(0, value);
  return literal;
}

int64_t Literal::GetInteger(int64_t index) const {
  const int64_t width = ByteWidth(shape_.type());
  return WrapInteger(shape_.type(),
                     Load<uint64_t>(&bytes_[index * width], std::min<int64_t>(width, 8)));
}

void Literal::SetInteger(int64_t index, int64_t value) {
  const ElementType type = shape_.type();
  if (!HoldsIntegers(type)) return SetDouble(index, static_cast<double>(value));
  if (type == ElementType::kPred) value = value != 0;
  const int64_t width = ByteWidth(type);
  Store(WrapInteger(type, value), &bytes_[index * width], std::min<int64_t>(width, 8));
}

double Literal::GetDouble(int64_t index) const {
  const ElementType type = shape_.type();
  if (type == ElementType::kU64) return static_cast<uint64_t>(GetInteger(index));
  if (HoldsIntegers(type)) return GetInteger(index);
  const std::byte* element = &bytes_[index * ByteWidth(type)];
  if (IsNarrowFloat(type)) {
    return DecodeNarrowFloat(type, Load<uint16_t>(element, NarrowBytes(type)));
  }
  return HoldsF32(type) ? Load<float>(element) : Load<double>(element);
}

void Literal::SetDouble(int64_t index, double value) {
  const ElementType type = shape_.type();
  if (type == ElementType::kPred) return SetInteger(index, value != 0);
  if (HoldsIntegers(type)) {
    return SetInteger(index, value > 0 ? static_cast<int64_t>(static_cast<uint64_t>(value))
                                       : static_cast<int64_t>(value));
  }
  std::byte* element = &bytes_[index * ByteWidth(type)];
  std::fill_n(element, ByteWidth(type), std::byte{0});
  if (IsNarrowFloat(type)) return Store(EncodeNarrowFloat(type, value), element, NarrowBytes(type));
  HoldsF32(type) ? Store(static_cast<float>(value), element) : Store(value, element);
}

bool Literal::IsSplat() const {
  if (!shape_.is_array() || bytes_.empty()) return false;
  return std::equal(bytes_.begin() + ByteWidth(shape_.type()), bytes_.end(), bytes_.begin());
}

}  // namespace xla_like
