// The suite is compiled once, and run with each backend named in the environment.

#ifndef XLA_LIKE_TESTS_CONFORMANCE_BACKEND_UNDER_TEST_H_
#define XLA_LIKE_TESTS_CONFORMANCE_BACKEND_UNDER_TEST_H_

#include <cstdlib>

#include "xla_like/core/test_support.h"
#include "xla_like/tests/conformance/job.h"

namespace xla_like::conformance {

// A test binary may set it, to run the suite on several hosts.
inline decltype(Job::prepare_process) prepare_every_process;

inline Job JobOf(int num_ranks) {
  const char* backend = std::getenv("XLA_LIKE_TEST_BACKEND");
  return {.backend = backend != nullptr ? backend : "threads",
          .num_ranks = num_ranks,
          .prepare_process = prepare_every_process};
}

// A check inside a rank, where GoogleTest's assertions would not reach the test's process.
#define RANK_CHECK(condition)                                                              \
  do {                                                                                     \
    if (!(condition)) {                                                                    \
      return absl::InternalError(absl::StrCat(__FILE__, ":", __LINE__, ": ", #condition)); \
    }                                                                                      \
  } while (false)

}  // namespace xla_like::conformance

#endif  // XLA_LIKE_TESTS_CONFORMANCE_BACKEND_UNDER_TEST_H_
