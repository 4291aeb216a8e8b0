// Loads and stores of f16 and bf16 as vectors of f32, with the results of core/narrow_float.h.
// `d` is a tag of floats, and the memory may have any alignment.

#if defined(XLA_LIKE_BACKENDS_CPU_SIMD_NARROW_FLOAT_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef XLA_LIKE_BACKENDS_CPU_SIMD_NARROW_FLOAT_INL_H_
#undef XLA_LIKE_BACKENDS_CPU_SIMD_NARROW_FLOAT_INL_H_
#else
#define XLA_LIKE_BACKENDS_CPU_SIMD_NARROW_FLOAT_INL_H_
#endif

#include <cstdint>

#include "hwy/highway.h"
#include "xla_like/core/narrow_float.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The nearest bf16, ties to even, as an f32. Highway's own conversion truncates.
template <typename D>
HWY_INLINE hn::Vec<D> RoundToBF16(D d, hn::Vec<D> value) {
  const hn::RebindToUnsigned<D> du;
  const auto bits = hn::BitCast(du, value);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(du, 1));
  const auto rounded = hn::Add(hn::Add(bits, hn::Set(du, 0x7fff)), odd);
  const auto quiet_nan = hn::Or(bits, hn::Set(du, 0x400000));
  const auto chosen = hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(value)), quiet_nan, rounded);
  return hn::BitCast(d, hn::And(chosen, hn::Set(du, 0xffff0000)));
}

// Highway's emulated f16 conversions know no infinity or NaN, and do not round.
constexpr bool kHasF16Instructions = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

template <ElementType kType, typename D>
HWY_INLINE hn::Vec<D> LoadWidened(D d, const uint16_t* from) {
  static_assert(kType == ElementType::kF16 || kType == ElementType::kBF16);
  const hn::Rebind<uint16_t, D> d16;
  if constexpr (kType == ElementType::kBF16) {
    const hn::RebindToUnsigned<D> du;
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(du, hn::LoadU(d16, from))));
  } else if constexpr (kHasF16Instructions) {
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), hn::LoadU(d16, from)));
  } else {
    uint16_t bits[hn::MaxLanes(d)];
    float values[hn::MaxLanes(d)];
    hn::StoreU(hn::LoadU(d16, from), d16, bits);
    for (size_t i = 0; i < hn::Lanes(d); ++i) values[i] = DecodeNarrowFloat(kType, bits[i]);
    return hn::LoadU(d, values);
  }
}

// The bits of the nearest values of `kType`, ties to even.
template <ElementType kType, typename D>
HWY_INLINE hn::Vec<hn::Rebind<uint16_t, D>> Narrowed(D d, hn::Vec<D> value) {
  static_assert(kType == ElementType::kF16 || kType == ElementType::kBF16);
  const hn::Rebind<uint16_t, D> d16;
  if constexpr (kType == ElementType::kBF16) {
    const hn::RebindToUnsigned<D> du;
    return hn::TruncateTo(d16, hn::ShiftRight<16>(hn::BitCast(du, RoundToBF16(d, value))));
  } else if constexpr (kHasF16Instructions) {
    return hn::BitCast(d16, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), value));
  } else {
    float values[hn::MaxLanes(d)];
    uint16_t bits[hn::MaxLanes(d)];
    hn::StoreU(value, d, values);
    for (size_t i = 0; i < hn::Lanes(d); ++i) bits[i] = EncodeNarrowFloat(kType, values[i]);
    return hn::LoadU(d16, bits);
  }
}

template <ElementType kType, typename D>
HWY_INLINE void StoreNarrowed(hn::Vec<D> value, D d, uint16_t* to) {
  hn::StoreU(Narrowed<kType>(d, value), hn::Rebind<uint16_t, D>(), to);
}

}  // namespace xla_like::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // XLA_LIKE_BACKENDS_CPU_SIMD_NARROW_FLOAT_INL_H_
