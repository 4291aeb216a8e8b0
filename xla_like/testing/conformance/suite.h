// The conformance suite's cases, and the backend that takes them.

#ifndef XLA_LIKE_TESTING_CONFORMANCE_SUITE_H_
#define XLA_LIKE_TESTING_CONFORMANCE_SUITE_H_

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "xla_like/testing/conformance.h"
#include "xla_like/testing/conformance/trial.h"
#include "xla_like/testing/ranks.h"

namespace xla_like::test::conformance {

class Candidate;

struct Case {
  std::string name;
  std::function<void(const Candidate&)> run;
  std::vector<Ability> needs;
};

std::vector<Case> DataCases();
std::vector<Case> FailureCases();
std::vector<Case> NumberCases();
std::vector<Case> AllCases();

class Candidate {
 public:
  explicit Candidate(ConformanceOptions options) : options_(std::move(options)) {}

  // Runs or skips it.
  void Take(const Case& test) const;

  bool Has(Ability ability) const;
  int max_ranks() const { return options_.max_ranks; }
  // Those that the backend has.
  std::vector<Form> Forms() const;
  // One of the kinds that the backend takes.
  Memory MemoryNumber(uint64_t number) const;
  Job JobOf(int num_ranks) const;

  void ExpectSuccess(const Job& job, const RankBody& body, const char* file = __builtin_FILE(),
                     int line = __builtin_LINE()) const;
  void ExpectSuccess(int num_ranks, const RankBody& body, const char* file = __builtin_FILE(),
                     int line = __builtin_LINE()) const {
    ExpectSuccess(JobOf(num_ranks), body, file, line);
  }

  // Calls `check` with each rank's result. No rank starts before all have connected.
  void ExpectResults(int num_ranks, const RankBody& body,
                     const std::function<void(int rank, const absl::Status&)>& check) const;

 private:
  // If not, it reports the test as skipped.
  bool Admits(int num_ranks) const;

  const ConformanceOptions options_;
};

}  // namespace xla_like::test::conformance

#endif  // XLA_LIKE_TESTING_CONFORMANCE_SUITE_H_
