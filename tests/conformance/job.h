// Runs a function on the ranks of a backend, as threads or as real processes.

#ifndef XLA_LIKE_TESTS_CONFORMANCE_JOB_H_
#define XLA_LIKE_TESTS_CONFORMANCE_JOB_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "xla_like/core/collectives.h"

namespace xla_like::conformance {

struct Rank {
  Collectives& collectives;
  std::unique_ptr<Communicator> communicator;
  int index;
  int size;
};

struct Job {
  std::string backend;  // Any but "threads" gets a process for each rank.
  int num_ranks;
  std::string algorithm;
  bool reproducible = false;
  absl::Duration timeout = absl::Seconds(60);
  // Runs first in each rank's process, as for Hosts::Place.
  std::function<absl::Status(int rank, CollectivesOptions&)> prepare_process;
};

// Each rank's result. A process that ends without one, as when it is killed, gives DataLoss.
std::vector<absl::Status> RunRanks(const Job& job, const std::function<absl::Status(Rank&)>& body);

// An error that lists every rank that has one.
absl::Status RunJob(const Job& job, const std::function<absl::Status(Rank&)>& body);

// Zeroed memory that the ranks of a later job share with the test, outside the backend.
std::shared_ptr<void> AllocateForAllRanks(size_t bytes);

template <typename T>
std::shared_ptr<T> SharedByAllRanks() {
  return std::static_pointer_cast<T>(AllocateForAllRanks(sizeof(T)));
}

// Returns once `condition` holds, or fails after a minute.
absl::Status WaitUntil(const std::function<bool()>& condition);

}  // namespace xla_like::conformance

#endif  // XLA_LIKE_TESTS_CONFORMANCE_JOB_H_
