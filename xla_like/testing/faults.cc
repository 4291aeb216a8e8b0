#include "xla_like/testing/faults.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "xla_like/testing/internal/assertions.h"

namespace xla_like::test {
namespace {

constexpr char kSeedVariable[] = "XLA_LIKE_SEED";

std::string HowToReplay(uint64_t seed) {
  std::string text = absl::StrCat("seed ", seed, "; to replay it, set ", kSeedVariable, "=", seed);
  if (const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info()) {
    absl::StrAppend(&text, " and pass --gtest_filter=", test->test_suite_name(), ".", test->name());
  }
  return text;
}

bool PassesWith(uint64_t seed, const std::function<void(uint64_t)>& test, const char* file,
                int line) {
  const testing::ScopedTrace trace(file, line, HowToReplay(seed));
  // Threads that the test starts itself go past the interceptor.
  const bool had_failed = testing::Test::HasFailure();
  bool passes = true;
  internal::AssertionOutlet outlet;
  const internal::AssertionInterceptor interceptor([&](const testing::TestPartResult& result) {
    passes &= result.passed();
    outlet.Report(result);
  });
  test(seed);
  return passes && testing::Test::HasFailure() == had_failed;
}

}  // namespace

void ForEachSeed(int count, const std::function<void(uint64_t)>& test, const char* file, int line) {
  const char* chosen = std::getenv(kSeedVariable);
  if (chosen == nullptr || *chosen == '\0') {
    if (count < 1) ADD_FAILURE_AT(file, line) << "a sweep needs at least one seed, not " << count;
    for (int seed = 1; seed <= count; ++seed) {
      if (!PassesWith(seed, test, file, line)) return;
    }
  } else if (uint64_t seed = 0; absl::SimpleAtoi(chosen, &seed)) {
    PassesWith(seed, test, file, line);
  } else {
    ADD_FAILURE_AT(file, line) << kSeedVariable << " must be a whole number, not " << chosen;
  }
}

}  // namespace xla_like::test
