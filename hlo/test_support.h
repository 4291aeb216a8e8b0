// For tests that start from HLO text.

#ifndef XLA_LIKE_HLO_TEST_SUPPORT_H_
#define XLA_LIKE_HLO_TEST_SUPPORT_H_

#include <memory>
#include <optional>

#include "xla_like/core/test_support.h"
#include "xla_like/hlo/parser.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/hlo/verifier.h"

namespace xla_like {

// Without `grid`, for the one that the module says or implies.
inline absl::StatusOr<std::unique_ptr<HloModule>> ParseAndVerify(
    absl::string_view text, std::optional<DeviceGrid> grid = std::nullopt) {
  XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, ParseModule(text));
  XL_ASSIGN_OR_RETURN(const DeviceGrid inferred, InferDeviceGrid(*module));
  XL_RETURN_IF_ERROR(VerifyModule(*module, grid.value_or(inferred)));
  return module;
}

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEST_SUPPORT_H_
