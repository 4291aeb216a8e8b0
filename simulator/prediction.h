// Predicts how long one execution of a plan takes on a machine.

#ifndef XLA_LIKE_SIMULATOR_PREDICTION_H_
#define XLA_LIKE_SIMULATOR_PREDICTION_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/simulator/network/collective_pricer.h"
#include "xla_like/simulator/program/split.h"

namespace xla_like::runtime {
struct Plan;
}  // namespace xla_like::runtime

namespace xla_like::simulator {

struct PredictionOptions {
  std::string topology;      // As Topology::Create takes it.
  std::string algorithm;     // As CollectivePricer::Create takes it.
  std::string arguments_in;  // The name of a memory, in either case. Empty for the main one.
  // Of the loops that their data end, by name. The empty name is for all others, which else run
  // once.
  std::map<std::string, int64_t> iterations;
  bool prefetch = true;
  // False simulates every rank and every link, even where they repeat one another.
  bool collapse = true;
  bool keep_timelines = false;
};

// A kernel or a communication. An instruction that is both, or takes several steps, has several.
struct InstructionCost {
  std::string name, opcode;
  double calls = 0;  // On an average rank.
  // What a rank spends on all the calls. Communication that is hidden behind other work adds none.
  Split time;
  std::string limit;  // The unit, memory or network that binds.

  // Of one call.
  double seconds_alone = 0;
  double operations = 0, bytes = 0, reread_bytes = 0, prefetched_bytes = 0;

  // Of communication. `groups` is null for a permute, send or receive.
  std::optional<Request> request;
  std::shared_ptr<const Groups> groups;
  std::string algorithm;
};

struct Prediction {
  Topology topology;
  Split time;
  std::string bottleneck;                     // In words.
  std::vector<InstructionCost> instructions;  // The dearest first.
  std::vector<std::string> notes;             // What was assumed, or will not work.
  int simulated_ranks = 1;
  std::vector<std::string> timelines;  // Of the first ranks, for MergeTimelines.
};

// Allocates none of the plan's arrays.
absl::StatusOr<Prediction> Predict(const runtime::Plan& plan, const Machine& machine,
                                   const PredictionOptions& options = {});

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_PREDICTION_H_
