// What ranks tell the test's thread, as bytes that can cross a pipe.

#ifndef XLA_LIKE_TESTING_INTERNAL_NEWS_H_
#define XLA_LIKE_TESTING_INTERNAL_NEWS_H_

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "xla_like/testing/outcome.h"

namespace xla_like::test::internal {

enum class News : uint8_t {
  kAssertion,  // A TestPartResult.
  kFault,      // A line for Outcome::injected.
  kDeath,      // The same, for the rank's last.
  kReturn,     // The Status of the rank's function. Its backend is still there.
  kResult,     // An Array.
  kEnd,        // A Status.
};

// For an assertion on a thread that belongs to no one rank.
inline constexpr int kNoRank = -1;

// Thread-safe.
using Tell = std::function<void(int rank, News, const std::string& bytes)>;

std::string Encode(const testing::TestPartResult& result, absl::string_view suffix);
std::string Encode(const Array& array);
std::string Encode(const absl::Status& status);

// The message comes between `prefix` and `suffix`.
testing::TestPartResult DecodeAssertion(absl::string_view bytes, absl::string_view prefix,
                                        absl::string_view suffix);
Array DecodeArray(absl::string_view bytes);
absl::Status DecodeStatus(absl::string_view bytes);

}  // namespace xla_like::test::internal

#endif  // XLA_LIKE_TESTING_INTERNAL_NEWS_H_
