// The flags that say what to predict on, and what to write about it. `simulate` and `fft` share
// them.

#ifndef XLA_LIKE_CLI_SIMULATE_MACHINE_FLAGS_H_
#define XLA_LIKE_CLI_SIMULATE_MACHINE_FLAGS_H_

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/cli/command.h"
#include "xla_like/cli/simulate/prediction_report.h"

namespace xla_like::simulate {

struct MachineFlags {
  void Declare(Flags& flags);

  // Writes the trace, if one is wanted, and plots only if a page is.
  absl::StatusOr<Findings> Predict(const std::string& subject, const runtime::Plan& plan,
                                   const simulator::Machine& loaded) const;
  // Writes the page, if one is wanted.
  absl::StatusOr<CommandResult> Publish(const Findings& findings) const;

  std::string machine;
  simulator::PredictionOptions options;
  std::string trace_path, html_path;
};

// The file appears complete or not at all.
absl::Status WriteWholeFile(const std::string& path, absl::string_view text);

}  // namespace xla_like::simulate

#endif  // XLA_LIKE_CLI_SIMULATE_MACHINE_FLAGS_H_
