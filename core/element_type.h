// The element types of XLA's arrays.

#ifndef XLA_LIKE_CORE_ELEMENT_TYPE_H_
#define XLA_LIKE_CORE_ELEMENT_TYPE_H_

#include <array>
#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace xla_like {

// Every element takes whole bytes. A pred is 0 or 1; an integer of under 8 bits is sign- or
// zero-extended to a byte; f4e2m1fn sits in the low bits of one.
enum class ElementType : uint8_t {
  // clang-format off
  kPred,
  kS2, kS4, kS8, kS16, kS32, kS64,
  kU2, kU4, kU8, kU16, kU32, kU64,
  kF4E2M1FN, kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ, kF8E4M3B11FNUZ, kF8E5M2, kF8E5M2FNUZ,
  kF8E8M0FNU, kF16, kBF16, kF32, kF64,
  kC64, kC128,
  // clang-format on
};

enum class ElementClass : uint8_t { kPred, kSigned, kUnsigned, kFloat, kComplex };

struct ElementTypeInfo {
  ElementType type;
  absl::string_view name;
  ElementClass element_class;
  int bits;
};

// In the order of the enumeration.
inline constexpr auto kElementTypes = std::to_array<ElementTypeInfo>({
    {ElementType::kPred, "pred", ElementClass::kPred, 8},
    {ElementType::kS2, "s2", ElementClass::kSigned, 2},
    {ElementType::kS4, "s4", ElementClass::kSigned, 4},
    {ElementType::kS8, "s8", ElementClass::kSigned, 8},
    {ElementType::kS16, "s16", ElementClass::kSigned, 16},
    {ElementType::kS32, "s32", ElementClass::kSigned, 32},
    {ElementType::kS64, "s64", ElementClass::kSigned, 64},
    {ElementType::kU2, "u2", ElementClass::kUnsigned, 2},
    {ElementType::kU4, "u4", ElementClass::kUnsigned, 4},
    {ElementType::kU8, "u8", ElementClass::kUnsigned, 8},
    {ElementType::kU16, "u16", ElementClass::kUnsigned, 16},
    {ElementType::kU32, "u32", ElementClass::kUnsigned, 32},
    {ElementType::kU64, "u64", ElementClass::kUnsigned, 64},
    {ElementType::kF4E2M1FN, "f4e2m1fn", ElementClass::kFloat, 4},
    {ElementType::kF8E3M4, "f8e3m4", ElementClass::kFloat, 8},
    {ElementType::kF8E4M3, "f8e4m3", ElementClass::kFloat, 8},
    {ElementType::kF8E4M3FN, "f8e4m3fn", ElementClass::kFloat, 8},
    {ElementType::kF8E4M3FNUZ, "f8e4m3fnuz", ElementClass::kFloat, 8},
    {ElementType::kF8E4M3B11FNUZ, "f8e4m3b11fnuz", ElementClass::kFloat, 8},
    {ElementType::kF8E5M2, "f8e5m2", ElementClass::kFloat, 8},
    {ElementType::kF8E5M2FNUZ, "f8e5m2fnuz", ElementClass::kFloat, 8},
    {ElementType::kF8E8M0FNU, "f8e8m0fnu", ElementClass::kFloat, 8},
    {ElementType::kF16, "f16", ElementClass::kFloat, 16},
    {ElementType::kBF16, "bf16", ElementClass::kFloat, 16},
    {ElementType::kF32, "f32", ElementClass::kFloat, 32},
    {ElementType::kF64, "f64", ElementClass::kFloat, 64},
    {ElementType::kC64, "c64", ElementClass::kComplex, 64},
    {ElementType::kC128, "c128", ElementClass::kComplex, 128},
});

constexpr const ElementTypeInfo& InfoOf(ElementType type) {
  return kElementTypes[static_cast<size_t>(type)];
}

// The name in HLO text, such as "bf16".
constexpr absl::string_view ElementTypeName(ElementType type) { return InfoOf(type).name; }

constexpr std::optional<ElementType> ElementTypeFromName(absl::string_view name) {
  for (const ElementTypeInfo& info : kElementTypes) {
    if (info.name == name) return info.type;
  }
  return std::nullopt;
}

constexpr ElementClass ClassOf(ElementType type) { return InfoOf(type).element_class; }
constexpr int BitWidth(ElementType type) { return InfoOf(type).bits; }
constexpr int64_t ByteWidth(ElementType type) { return (BitWidth(type) + 7) / 8; }

constexpr bool IsSigned(ElementType type) { return ClassOf(type) == ElementClass::kSigned; }
constexpr bool IsUnsigned(ElementType type) { return ClassOf(type) == ElementClass::kUnsigned; }
constexpr bool IsInteger(ElementType type) { return IsSigned(type) || IsUnsigned(type); }
constexpr bool IsFloat(ElementType type) { return ClassOf(type) == ElementClass::kFloat; }
constexpr bool IsComplex(ElementType type) { return ClassOf(type) == ElementClass::kComplex; }

// The type of a complex number's parts. Any other type is returned as it is.
constexpr ElementType RealType(ElementType type) {
  if (!IsComplex(type)) return type;
  return type == ElementType::kC64 ? ElementType::kF32 : ElementType::kF64;
}

// A float of under 32 bits. Arithmetic on these is done in f32.
constexpr bool IsNarrowFloat(ElementType type) { return IsFloat(type) && BitWidth(type) < 32; }

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_ELEMENT_TYPE_H_
