// Decides from a seed what is done to each operation, and who dies.

#ifndef XLA_LIKE_TESTING_INTERNAL_FAULT_PLAN_H_
#define XLA_LIKE_TESTING_INTERNAL_FAULT_PLAN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/testing/faults.h"

namespace xla_like::test::internal {

// What is done to the start of an operation, or to its finish.
struct Setback {
  bool any() const { return held || delay > absl::ZeroDuration(); }

  absl::Duration delay;
  // Until the program waits for it.
  bool held = false;
};

struct Treatment {
  // Such as "starts 412us late, finishes when awaited". Empty if nothing is done.
  std::string ToString() const;

  Setback start, finish;
  // How much longer it is held once the program has shown interest without awaiting it.
  absl::Duration linger;
};

// `operation` names one of the rank's operations, the same in every run.
Treatment PlanTreatment(const Faults& faults, int rank, absl::string_view operation);

struct PlannedDeath {
  int64_t operation;
  bool begins_operation;
};

// By rank.
absl::StatusOr<std::vector<std::optional<PlannedDeath>>> PlanDeaths(const Faults& faults,
                                                                    int num_ranks);

// The line that ends every failure under injected faults.
std::string DescribeSeed(uint64_t seed);

}  // namespace xla_like::test::internal

#endif  // XLA_LIKE_TESTING_INTERNAL_FAULT_PLAN_H_
