// Lets a test cover every instruction set that dispatch could pick on this processor.

#ifndef XLA_LIKE_BACKENDS_CPU_SIMD_FOR_EACH_TARGET_H_
#define XLA_LIKE_BACKENDS_CPU_SIMD_FOR_EACH_TARGET_H_

#include <gtest/gtest.h>

#include "hwy/targets.h"

namespace xla_like {

template <typename Body>
void ForEachSimdTarget(const Body& body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_SIMD_FOR_EACH_TARGET_H_
