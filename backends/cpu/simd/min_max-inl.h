// HLO's minimum and maximum on vectors: NaN propagates, and -0 is less than +0.

#if defined(XLA_LIKE_BACKENDS_CPU_SIMD_MIN_MAX_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef XLA_LIKE_BACKENDS_CPU_SIMD_MIN_MAX_INL_H_
#undef XLA_LIKE_BACKENDS_CPU_SIMD_MIN_MAX_INL_H_
#else
#define XLA_LIKE_BACKENDS_CPU_SIMD_MIN_MAX_INL_H_
#endif

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename V>
HWY_INLINE V Minimum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    const V ordered =
        hn::IfThenElse(hn::Eq(a, b), hn::Or(a, b), hn::IfThenElse(hn::Lt(a, b), a, b));
    return hn::IfThenElse(hn::IsNaN(a), a, ordered);
  } else {
    return hn::Min(a, b);
  }
}

template <typename V>
HWY_INLINE V Maximum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    const V ordered =
        hn::IfThenElse(hn::Eq(a, b), hn::And(a, b), hn::IfThenElse(hn::Gt(a, b), a, b));
    return hn::IfThenElse(hn::IsNaN(a), a, ordered);
  } else {
    return hn::Max(a, b);
  }
}

}  // namespace xla_like::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // XLA_LIKE_BACKENDS_CPU_SIMD_MIN_MAX_INL_H_
