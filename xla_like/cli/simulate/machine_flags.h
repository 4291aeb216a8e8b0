// The flags that say what to predict on, and what to write about it. `simulate` and `fft` share
// them.

#ifndef XLA_LIKE_CLI_SIMULATE_MACHINE_FLAGS_H_
#define XLA_LIKE_CLI_SIMULATE_MACHINE_FLAGS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/cli/command.h"
#include "xla_like/cli/simulate/prediction_report.h"

namespace xla_like::simulate {

struct MachineFlags {
  void Declare(Flags& flags);

  // Traces only if a trace is wanted, and plots only if a page is.
  absl::StatusOr<Findings> Predict(const std::string& subject, const runtime::Plan& plan,
                                   const simulator::Machine& loaded) const;
  // Writes the trace and the page that are wanted: both, or neither.
  absl::StatusOr<CommandResult> Publish(const Findings& findings) const;

  std::string machine;
  simulator::PredictionOptions options;
  std::string trace_path, html_path;
};

// Each is a path and its text. They appear complete, and together, or not at all.
absl::Status WriteWholeFiles(const std::vector<std::pair<std::string, std::string>>& texts);

}  // namespace xla_like::simulate

#endif  // XLA_LIKE_CLI_SIMULATE_MACHINE_FLAGS_H_
