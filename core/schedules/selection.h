// Which algorithm runs an operation.

#ifndef XLA_LIKE_CORE_SCHEDULES_SELECTION_H_
#define XLA_LIKE_CORE_SCHEDULES_SELECTION_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/core/schedules/schedule.h"

namespace xla_like::schedules {

class AlgorithmSelector {
 public:
  // The arguments are those of CollectivesOptions. An unknown name is an error that lists the known
  // ones, and so is one that cannot be `reproducible`.
  static absl::StatusOr<AlgorithmSelector> Create(absl::string_view algorithm, bool reproducible);

  // Depends only on what a signature covers, so ranks that agree on that choose alike. `widens`
  // says that partial results are larger than the elements.
  const Algorithm& Select(OperationKind kind, int num_ranks, int64_t unit_bytes, bool widens) const;

  // Equal for selectors that choose alike.
  std::string ToString() const;

 private:
  AlgorithmSelector(const Algorithm* forced, bool reproducible)
      : forced_(forced), reproducible_(reproducible) {}

  const Algorithm* forced_;
  bool reproducible_;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_SELECTION_H_
