// Writes a run as a case that `test` replays.

#ifndef XLA_LIKE_CLI_CASE_RECORDER_H_
#define XLA_LIKE_CLI_CASE_RECORDER_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/cli/argument_source.h"
#include "xla_like/cli/rank_execution.h"
#include "xla_like/cli/run_report.h"
#include "xla_like/io/case_folder.h"
#include "xla_like/io/pending_files.h"

namespace xla_like {

class CaseRecorder {
 public:
  // Adds the case's files to `files`. `module` is the bytes that `executable` was compiled from.
  static absl::StatusOr<CaseRecorder> Create(const std::string& folder, const std::string& module,
                                             const Executable& executable, PendingFiles& files);

  // In the rank's process. Returns RankReport::magnitudes.
  absl::StatusOr<std::vector<double>> RecordRank(int rank, const ArgumentSource& arguments,
                                                 const RankExecution& execution) const;

  // Returns the files of an earlier recording that the new ones do not replace.
  absl::StatusOr<std::vector<std::string>> Finish(std::span<const RankReport> reports,
                                                  const std::string& about);

 private:
  CaseRecorder(std::string folder, Executable executable)
      : folder_(std::move(folder)), executable_(std::move(executable)) {}

  absl::StatusOr<std::vector<std::string>> FindStaleFiles() const;

  std::string folder_;
  Executable executable_;
  CaseSettings settings_;
  // The arguments, the results, the module and the settings.
  std::vector<const File*> files_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_CASE_RECORDER_H_
