// Takes GoogleTest's assertions from one thread, and hands them to it on behalf of another.

#ifndef XLA_LIKE_TESTING_INTERNAL_ASSERTIONS_H_
#define XLA_LIKE_TESTING_INTERNAL_ASSERTIONS_H_

#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <utility>

namespace xla_like::test::internal {

// While it lasts, assertions go to `receive` and not to the test. GoogleTest holds its lock during
// the call, so `receive` must make no assertion.
class AssertionInterceptor final : public testing::ScopedFakeTestPartResultReporter {
 public:
  using Receiver = std::function<void(const testing::TestPartResult&)>;

  explicit AssertionInterceptor(Receiver receive,
                                InterceptMode mode = INTERCEPT_ONLY_CURRENT_THREAD)
      : ScopedFakeTestPartResultReporter(mode, nullptr), receive_(std::move(receive)) {}

  void ReportTestPartResult(const testing::TestPartResult& result) override { receive_(result); }

 private:
  const Receiver receive_;
};

// Leads to wherever this thread's assertions go now. Any thread may report, one at a time.
class AssertionOutlet {
 public:
  void Report(const testing::TestPartResult& result) { relay_.ReportTestPartResult(result); }

 private:
  // GoogleTest shows the current reporter to no other class.
  testing::internal::HasNewFatalFailureHelper relay_;
};

// What SCOPED_TRACE adds to this thread's failures.
inline std::string TraceOfThisThread() {
  std::string text;
  const AssertionInterceptor interceptor(
      [&](const testing::TestPartResult& result) { text = result.summary(); });
  SUCCEED();
  return text.erase(0, text.find('\n'));
}

}  // namespace xla_like::test::internal

#endif  // XLA_LIKE_TESTING_INTERNAL_ASSERTIONS_H_
