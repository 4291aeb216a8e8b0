// Test hosts in a GoogleTest test.

#ifndef XLA_LIKE_TESTS_HOSTS_TEST_SUPPORT_H_
#define XLA_LIKE_TESTS_HOSTS_TEST_SUPPORT_H_

#include "xla_like/core/test_support.h"
#include "xla_like/tests/hosts/hosts.h"

// Sets `target` to a std::unique_ptr<Hosts>, as in XL_CREATE_HOSTS_OR_SKIP(auto hosts, {.count =
// 3}). NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define XL_CREATE_HOSTS_OR_SKIP(target, ...)                                    \
  auto XL_CONCAT(xl_hosts_, __LINE__) = ::xla_like::Hosts::Create(__VA_ARGS__); \
  if (absl::IsPermissionDenied(XL_CONCAT(xl_hosts_, __LINE__).status()))        \
    GTEST_SKIP() << XL_CONCAT(xl_hosts_, __LINE__).status().message();          \
  XL_ASSERT_OK_AND_ASSIGN(target, std::move(XL_CONCAT(xl_hosts_, __LINE__)))
// NOLINTEND(bugprone-macro-parentheses)

#endif  // XLA_LIKE_TESTS_HOSTS_TEST_SUPPORT_H_
