// Early-return macros and error constructors for absl::Status.

#ifndef XLA_LIKE_CORE_STATUS_H_
#define XLA_LIKE_CORE_STATUS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define XL_RETURN_IF_ERROR(expression)                                       \
  do {                                                                       \
    if (absl::Status xl_status = (expression); !xl_status.ok()) [[unlikely]] \
      return xl_status;                                                      \
  } while (false)

#define XL_CONCAT_TOKENS(a, b) a##b
#define XL_CONCAT(a, b) XL_CONCAT_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define XL_ASSIGN_OR_RETURN(target, ...)                        \
  auto XL_CONCAT(xl_result_, __LINE__) = (__VA_ARGS__);         \
  if (!XL_CONCAT(xl_result_, __LINE__).ok()) [[unlikely]]       \
    return std::move(XL_CONCAT(xl_result_, __LINE__)).status(); \
  target = *std::move(XL_CONCAT(xl_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace xla_like {

// Each of these joins its arguments into the message, as absl::StrCat does.
template <typename... Parts>
[[gnu::cold]] absl::Status InvalidArgument(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

template <typename... Parts>
[[gnu::cold]] absl::Status Unimplemented(const Parts&... parts) {
  return absl::UnimplementedError(absl::StrCat(parts...));
}

// The same code, with `context` and a colon before the message.
template <typename... Parts>
[[gnu::cold]] absl::Status WithContext(const absl::Status& status, const Parts&... context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context..., ": ", status.message())};
}

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_STATUS_H_
