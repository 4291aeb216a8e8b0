// GoogleTest assertions for absl::Status and absl::StatusOr.

#ifndef XLA_LIKE_CORE_TEST_SUPPORT_H_
#define XLA_LIKE_CORE_TEST_SUPPORT_H_

#include <gtest/gtest.h>

#include <initializer_list>

#include "absl/strings/match.h"
#include "xla_like/core/status.h"

namespace xla_like {

inline ::testing::AssertionResult IsOk(const absl::Status& status) {
  if (status.ok()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << status;
}

// True for an error whose message contains every one of `parts`.
inline ::testing::AssertionResult FailsWith(const absl::Status& status,
                                            std::initializer_list<absl::string_view> parts) {
  if (status.ok()) return ::testing::AssertionFailure() << "expected an error";
  for (absl::string_view part : parts) {
    if (!absl::StrContains(status.message(), part)) {
      return ::testing::AssertionFailure() << '"' << part << "\" is not in: " << status;
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace xla_like

#define XL_ASSERT_OK(expression) ASSERT_TRUE(::xla_like::IsOk(expression))
#define XL_EXPECT_OK(expression) EXPECT_TRUE(::xla_like::IsOk(expression))

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define XL_ASSERT_OK_AND_ASSIGN(target, ...)              \
  auto XL_CONCAT(xl_result_, __LINE__) = (__VA_ARGS__);   \
  XL_ASSERT_OK(XL_CONCAT(xl_result_, __LINE__).status()); \
  target = *std::move(XL_CONCAT(xl_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // XLA_LIKE_CORE_TEST_SUPPORT_H_
