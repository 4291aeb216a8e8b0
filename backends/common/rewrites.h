// Puts dots and windows into the forms for which kernels are quickest.

#ifndef XLA_LIKE_BACKENDS_COMMON_REWRITES_H_
#define XLA_LIKE_BACKENDS_COMMON_REWRITES_H_

#include "absl/status/status.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels {

absl::Status RewriteDotsAndWindows(HloComputation& computation);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_REWRITES_H_
