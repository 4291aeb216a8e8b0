// Runs a function on every rank of a job, inside a GoogleTest test.

#ifndef XLA_LIKE_TESTING_RANKS_H_
#define XLA_LIKE_TESTING_RANKS_H_

#include <concepts>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "xla_like/core/collectives.h"
#include "xla_like/testing/job.h"
#include "xla_like/testing/outcome.h"

namespace xla_like::test {

struct Rank {
  // Adds an array to this rank's entry of Outcome::results.
  void Return(Array array) { results.push_back(std::move(array)); }
  template <Elements Container>
  void Return(const Container& values) {
    results.push_back(Array::Of(values));
  }

  Collectives& collectives;
  std::unique_ptr<Communicator> communicator;  // Over all the ranks.
  int index;
  int size;
  std::vector<Array> results;
};

// Takes a Rank&, and returns nothing or an absl::Status. GoogleTest's assertions in it reach the
// test, with the rank's number. A fatal one ends the job.
class RankBody {
 public:
  template <std::invocable<Rank&> Function>
  RankBody(Function function) {
    if constexpr (std::is_void_v<std::invoke_result_t<Function, Rank&>>) {
      function_ = [function = std::move(function)](Rank& rank) {
        function(rank);
        return absl::OkStatus();
      };
    } else {
      function_ = std::move(function);
    }
  }

  absl::Status operator()(Rank& rank) const { return function_(rank); }

 private:
  std::function<absl::Status(Rank&)> function_;
};

// Fails the test if a rank returns an error, throws, crashes or runs out of time. An injected death
// is no failure. Call it while no other thread of the test is at work, as it may fork.
void OnRanks(const Job& job, const RankBody& body, const char* file = __builtin_FILE(),
             int line = __builtin_LINE());

// Leaves it to the caller to judge how the ranks ended.
Outcome RunRanks(const Job& job, const RankBody& body);

inline absl::Status RunJob(const Job& job, const RankBody& body) {
  return RunRanks(job, body).status();
}

// Zeroed memory that the ranks of a later job share with the test, outside the backend. Null if
// there is not that much.
std::shared_ptr<void> AllocateForAllRanks(size_t bytes);

// For numbers, atomics, and structs and arrays of those.
template <typename T>
std::shared_ptr<T> SharedByAllRanks() {
  static_assert(std::is_trivially_destructible_v<T>);
  return std::static_pointer_cast<T>(AllocateForAllRanks(sizeof(T)));
}

// Returns once `condition` holds. It fails after a minute, and in a rank also once the job has.
absl::Status WaitUntil(const std::function<bool()>& condition);

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTING_RANKS_H_
