// Which plan runs an operation.

#ifndef XLA_LIKE_CORE_SCHEDULES_SELECTION_H_
#define XLA_LIKE_CORE_SCHEDULES_SELECTION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/core/schedules/plan.h"
#include "xla_like/core/schedules/plan_search.h"

namespace xla_like::schedules {

// The names that force a plan for `kind`.
std::vector<std::string> AlgorithmNames(OperationKind kind);

// It remembers its choices, so each thread needs a copy of its own.
class AlgorithmSelector {
 public:
  // The arguments are those of CollectivesOptions. An unknown name is an error that lists the known
  // ones, and so is one that cannot be `reproducible`. Until On, all ranks are on one network.
  static absl::StatusOr<AlgorithmSelector> Create(absl::string_view algorithm, bool reproducible);

  // For a topology whose figures are the same in every run.
  AlgorithmSelector On(const Topology& topology) const;
  // For one whose links are measured, and so differ from run to run. `measured` has the groups of
  // `nominal`. It never decides in which order an inexact reduction is done.
  AlgorithmSelector On(const Topology& nominal, const Topology& measured) const;

  // Depends only on what a signature covers and on the frame size, so ranks that agree on those
  // choose alike. The plan lasts as long as the selector.
  const Plan& Select(const Problem& problem, const Payload& payload) const;

  // Equal for selectors that choose alike on one topology.
  std::string ToString() const;

 private:
  using Key = std::tuple<int64_t, OperationKind, int, int, bool, int64_t, int>;

  AlgorithmSelector(absl::string_view name, const Preference& preference, bool reproducible)
      : name_(name), preference_(preference), reproducible_(reproducible) {}

  Plan Choose(const Problem& problem, const Payload& payload) const;

  std::string name_;
  Preference preference_;
  bool reproducible_;
  std::optional<Topology> nominal_;
  std::optional<Topology> measured_;
  mutable std::map<Key, Plan> chosen_;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_SELECTION_H_
