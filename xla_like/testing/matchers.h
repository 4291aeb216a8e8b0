// Matchers for EXPECT_THAT, whose failures name the rank, the index and both values.

#ifndef XLA_LIKE_TESTING_MATCHERS_H_
#define XLA_LIKE_TESTING_MATCHERS_H_

#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/io/array_comparison.h"
#include "xla_like/testing/outcome.h"
#include "xla_like/testing/values.h"

namespace xla_like::test {

// Matches whatever converts to `Subject`.
template <typename Subject>
struct Expectation {
  using is_gtest_matcher = void;  // NOLINT(readability-identifier-naming)

  bool MatchAndExplain(const Subject& subject, std::ostream* out) const {
    const std::string objection = object(subject);
    if (out != nullptr) *out << objection;
    return objection.empty();
  }
  void DescribeTo(std::ostream* out) const { *out << description; }
  void DescribeNegationTo(std::ostream* out) const { *out << "not (" << description << ")"; }

  std::string description;
  std::function<std::string(const Subject&)> object;  // Empty for a match.
};

// An Array, a Literal, or a vector, array or span of numbers.
struct AnyArray {
  AnyArray(Array array) : array(std::move(array)) {}
  AnyArray(const Literal& literal) : array(ToArray(literal)) {}
  template <Elements Container>
  AnyArray(const Container& numbers) : array(Array::Of(numbers)) {}

  Array array;
};

// A Status, a StatusOr, or those of an Outcome's ranks that are not in Outcome::dead.
struct AnyStatus {
  AnyStatus(const absl::Status& status) : statuses{{std::nullopt, status}} {}
  template <typename T>
  AnyStatus(const absl::StatusOr<T>& result) : AnyStatus(result.status()) {}
  AnyStatus(const Outcome& outcome);

  std::vector<std::pair<std::optional<int>, absl::Status>> statuses;
};

// Elements compare as Tolerance says: by default they must be equal, or both NaN.

// Inside a rank's function, `want` is read for that rank.
Expectation<AnyArray> ArrayIs(Values want, Tolerance tolerance = {});

// These need every rank to have succeeded, but for those in Outcome::dead.
Expectation<Outcome> ResultsAre(Values want, Tolerance tolerance = {});
Expectation<Outcome> ResultIs(int index, Values want, Tolerance tolerance = {});
Expectation<Outcome> SameOnAllRanks(Tolerance tolerance = {});
Expectation<Outcome> SameResultsAs(Outcome other, Tolerance tolerance = {});

Expectation<AnyStatus> Succeeds();
// With `text` in the message.
Expectation<AnyStatus> FailsSaying(const std::string& text);
// With "rank 1" in the message, and not only "rank 12". That rank's own status does not count.
Expectation<AnyStatus> FailsNamingRank(int rank);

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTING_MATCHERS_H_
