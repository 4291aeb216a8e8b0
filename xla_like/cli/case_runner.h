// Runs one case folder. All the work on its module is done in other processes, so that a crash or a
// hang fails only that case.

#ifndef XLA_LIKE_CLI_CASE_RUNNER_H_
#define XLA_LIKE_CLI_CASE_RUNNER_H_

#include <map>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "xla_like/cli/launcher.h"
#include "xla_like/executable.h"

namespace xla_like {

struct CaseOptions {
  LaunchOptions launch;
  CompileOptions compile;
  int num_repeats = 1;
};

// An error if the case fails. If it passes by being refused, as it expects, the result is why.
absl::StatusOr<std::string> RunCase(const std::string& folder, const CaseOptions& options);

// Runs the cases that have one rank count in one set of processes, as a GPU takes seconds to open.
// The outcomes are RunCase's. Cases that expect an error are left out, as is all from an error on.
std::map<std::string, absl::StatusOr<std::string>> RunTogether(std::span<const std::string> folders,
                                                               const CaseOptions& options);

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_CASE_RUNNER_H_
