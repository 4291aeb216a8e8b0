// An assertion for a function that returns an absl::Status.

#ifndef XLA_LIKE_TESTING_CONFORMANCE_RANK_CHECK_H_
#define XLA_LIKE_TESTING_CONFORMANCE_RANK_CHECK_H_

#include "xla_like/core/test_support.h"
#include "xla_like/testing/ranks.h"

#define RANK_CHECK(condition)                                                              \
  do {                                                                                     \
    if (!(condition)) {                                                                    \
      return absl::InternalError(absl::StrCat(__FILE__, ":", __LINE__, ": ", #condition)); \
    }                                                                                      \
  } while (false)

#endif  // XLA_LIKE_TESTING_CONFORMANCE_RANK_CHECK_H_
