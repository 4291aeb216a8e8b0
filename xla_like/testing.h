// The kit for testing collectives with GoogleTest. docs/testing.md explains it.

#ifndef XLA_LIKE_TESTING_H_
#define XLA_LIKE_TESTING_H_

// IWYU pragma: begin_exports
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "xla_like/core/test_support.h"
#include "xla_like/testing/conformance.h"
#include "xla_like/testing/faults.h"
#include "xla_like/testing/matchers.h"
#include "xla_like/testing/ranks.h"
#include "xla_like/testing/run_hlo.h"
// IWYU pragma: end_exports

#endif  // XLA_LIKE_TESTING_H_
