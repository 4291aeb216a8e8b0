// Reads the custom calls through which JAX uses LAPACK on the CPU.

#ifndef XLA_LIKE_HLO_LAPACK_OPTION_H_
#define XLA_LIKE_HLO_LAPACK_OPTION_H_

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// "lapack_spotrf_ffi" is the routine "potrf" for one of the four types.
inline bool IsLapackCall(const HloInstruction& call, absl::string_view routine) {
  absl::string_view target = call.custom_call().target;
  return absl::ConsumePrefix(&target, "lapack_") && absl::ConsumeSuffix(&target, "_ffi") &&
         absl::ConsumeSuffix(&target, routine) && target.size() == 1;
}

// JAX passes LAPACK its option letters as numbers: "{side = 76 : ui8, uplo = 85 : ui8}".
inline absl::StatusOr<char> LapackOption(const HloInstruction& call, absl::string_view name,
                                         absl::string_view letters) {
  for (char letter : letters) {
    if (absl::StrContains(call.annotations().backend_config,
                          absl::StrCat(name, " = ", static_cast<int>(letter), " "))) {
      return letter;
    }
  }
  return InvalidArgument("expected the option ", name, " in backend_config to be one of the ",
                         "letters ", letters, ", as a number");
}

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_LAPACK_OPTION_H_
