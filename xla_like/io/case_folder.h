// Folders of arg<I>.npy and out<J>.npy; with module.hlo and case.json, a test case.

#ifndef XLA_LIKE_IO_CASE_FOLDER_H_
#define XLA_LIKE_IO_CASE_FOLDER_H_

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/io/array_comparison.h"
#include "xla_like/io/stacked_array.h"

namespace xla_like {

inline constexpr absl::string_view kArgumentStem = "arg";
inline constexpr absl::string_view kResultStem = "out";

// "FOLDER/arg3.npy".
std::string ArrayPath(const std::string& folder, absl::string_view stem, int index);

// "FOLDER/module.hlo", or a proto that the folder has instead: module.pb or module.hlo.pb.
std::string ModulePath(const std::string& folder);

// The paths of the folder's arrays from number `first` on, sorted.
std::vector<std::string> ArraysFrom(const std::string& folder, absl::string_view stem, int first);

// The folder must have an array for each of `shapes`, and no more.
absl::StatusOr<std::vector<StackedArrayReader>> OpenArrays(const std::string& folder,
                                                           absl::string_view stem,
                                                           std::span<const Shape> shapes,
                                                           int num_ranks);

// The contents of case.json.
struct CaseSettings {
  Tolerance ToleranceOf(int result) const;

  int replicas = 1;
  int partitions = 1;
  Tolerance tolerance;
  std::map<int, double> absolute_of_result;  // In place of `tolerance.absolute`.
  std::string about;
  std::string oracle;  // What produced the expected results.
  bool expects_error = false;
};

absl::StatusOr<CaseSettings> ReadCaseSettings(const std::string& folder);
std::string FormatCaseSettings(const CaseSettings& settings);

// The paths of a case's arguments, results, module and settings, in that order.
std::vector<std::string> NewCaseFiles(const std::string& folder, int num_arguments, int num_results,
                                      bool module_is_proto);
// All that `folder` has under the names that any case could use.
std::vector<std::string> ExistingCaseFiles(const std::string& folder);

// The folders at or under `root` that have a case.json or a module, sorted.
absl::StatusOr<std::vector<std::string>> FindCases(const std::string& root);

}  // namespace xla_like

#endif  // XLA_LIKE_IO_CASE_FOLDER_H_
