#include "xla_like/cli/case_recorder.h"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "xla_like/cli/replay_tolerance.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/proto/module_proto.h"

namespace xla_like {
namespace {

// Marks the cases that a recording may replace.
constexpr char kOracle[] = "xla_like";

double WithTwoDigits(double value) {
  return absl::SimpleAtod(absl::StrFormat("%.1e", value), &value) ? value : 0;
}

}  // namespace

absl::StatusOr<CaseRecorder> CaseRecorder::Create(const std::string& folder,
                                                  const std::string& module,
                                                  const Executable& executable,
                                                  PendingFiles& files) {
  CaseRecorder recorder(folder, executable);
  XL_RETURN_IF_ERROR(recorder.FindStaleFiles().status());
  for (const std::string& path :
       NewCaseFiles(folder, executable.parameter_shapes().size(), executable.result_shapes().size(),
                    IsBinaryProto(module))) {
    XL_ASSIGN_OR_RETURN(recorder.files_.emplace_back(), files.Add(path));
  }
  XL_RETURN_IF_ERROR(recorder.files_.end()[-2]->Write(module));
  // As it was before the passes, since a replay may leave them out.
  XL_ASSIGN_OR_RETURN(const std::unique_ptr<HloModule> original, ReadModule(module));
  recorder.settings_ = {.replicas = executable.grid().replicas,
                        .partitions = executable.grid().partitions,
                        .tolerance = {.relative = RelativeTolerance(*original)},
                        .oracle = kOracle};
  return recorder;
}

absl::StatusOr<std::vector<std::string>> CaseRecorder::FindStaleFiles() const {
  std::vector<std::string> paths = ExistingCaseFiles(folder_);
  const absl::StatusOr<CaseSettings> earlier = ReadCaseSettings(folder_);
  for (const std::string& path : paths) {
    struct stat info = {};
    const bool is_plain = lstat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode);
    if (!is_plain || !earlier.ok() || earlier->oracle != kOracle) {
      return absl::AlreadyExistsError(
          absl::StrCat("--record would replace ", path,
                       ", which it did not write; name a folder "
                       "with no case in it, or one that it has recorded"));
    }
  }
  for (const File* file : files_) std::erase(paths, file->name());
  return paths;
}

absl::StatusOr<std::vector<double>> CaseRecorder::RecordRank(int rank,
                                                             const ArgumentSource& arguments,
                                                             const RankExecution& execution) const {
  auto file = files_.begin();
  const auto write = [&](const Shape& shape, const std::byte* array) {
    return WriteStackedArray(**file++, shape, rank, executable_.num_devices(), array);
  };
  // From their source, as a donated argument holds a result by now.
  for (int i = 0; const Shape& shape : executable_.parameter_shapes()) {
    std::vector<std::byte> argument(shape.byte_size());
    XL_RETURN_IF_ERROR(arguments(i++, rank, argument.data()));
    XL_RETURN_IF_ERROR(write(shape, argument.data()));
  }
  std::vector<double> magnitudes;
  for (int i = 0; const Shape& shape : executable_.result_shapes()) {
    XL_RETURN_IF_ERROR(write(shape, execution.result(i)));
    magnitudes.push_back(TypicalMagnitude(shape, execution.result(i++)));
  }
  return magnitudes;
}

absl::StatusOr<std::vector<std::string>> CaseRecorder::Finish(std::span<const RankReport> reports,
                                                              const std::string& about) {
  settings_.about = about;
  for (int i = 0; i < std::ssize(executable_.result_shapes()); ++i) {
    // The ranks' median, as one of them may hold nothing but a mask.
    std::vector<double> magnitudes;
    for (const RankReport& report : reports) {
      if (report.magnitudes[i] > 0) magnitudes.push_back(report.magnitudes[i]);
    }
    std::ranges::sort(magnitudes);
    const double magnitude = magnitudes.empty() ? 0 : magnitudes[(magnitudes.size() - 1) / 2];
    const double absolute = WithTwoDigits(settings_.tolerance.relative * magnitude);
    if (absolute > 0 && std::isfinite(absolute)) settings_.absolute_of_result[i] = absolute;
  }
  XL_RETURN_IF_ERROR(files_.back()->Write(FormatCaseSettings(settings_)));
  return FindStaleFiles();
}

}  // namespace xla_like
