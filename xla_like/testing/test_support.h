// For the kit's own tests, which must see it fail.

#ifndef XLA_LIKE_TESTING_TEST_SUPPORT_H_
#define XLA_LIKE_TESTING_TEST_SUPPORT_H_

#include <functional>
#include <initializer_list>
#include <string>

#include "xla_like/core/test_support.h"
#include "xla_like/testing/internal/assertions.h"
#include "xla_like/testing/ranks.h"

namespace xla_like::test {

// What `code` reports to GoogleTest, as an error whose message lists it all.
inline absl::Status ReportsOf(const std::function<void()>& code) {
  std::string text;
  const internal::AssertionInterceptor interceptor([&](const testing::TestPartResult& result) {
    absl::StrAppend(&text, absl::NullSafeStringView(result.file_name()), ":", result.line_number(),
                    result.skipped()          ? ": skipped\n"
                    : result.fatally_failed() ? ": fatal\n"
                                              : ": failure\n",
                    result.message(), "\n");
  });
  code();
  return text.empty() ? absl::OkStatus() : absl::UnknownError(text);
}

inline testing::AssertionResult Reports(const std::function<void()>& code,
                                        std::initializer_list<absl::string_view> parts) {
  return FailsWith(ReportsOf(code), parts);
}

inline std::string NameOfRanksAs(const testing::TestParamInfo<RanksAs>& info) {
  constexpr const char* kNames[] = {"Threads", "Processes", "ThreadsOfAChild"};
  return kNames[static_cast<int>(info.param)];
}

inline Future StartSum(Rank& rank, int32_t& value) {
  const BufferView view(&value, sizeof(value));
  return rank.communicator->AllReduce(view, view, ElementType::kS32, ReductionKind::kSum);
}

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTING_TEST_SUPPORT_H_
