#include "xla_like/io/case_folder.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/io/json.h"

namespace xla_like {
namespace {

namespace fs = std::filesystem;

constexpr const char* kModuleNames[] = {"module.hlo", "module.pb", "module.hlo.pb"};
constexpr char kSettingsName[] = "case.json";
// And the result's number.
constexpr absl::string_view kAbsoluteOfResult = "atol_out";

using JsonMembers = std::map<std::string, JsonScalar>;

// Leaves `to` as it is when the member is absent.
template <typename T>
absl::Status ReadMember(const JsonMembers& members, const std::string& name,
                        absl::string_view expected, T& to) {
  const auto member = members.find(name);
  if (member == members.end()) return absl::OkStatus();
  const T* value = std::get_if<T>(&member->second);
  if (value == nullptr) return InvalidArgument("\"", name, "\" must be ", expected);
  to = *value;
  return absl::OkStatus();
}

absl::StatusOr<int> ReadCount(const JsonMembers& members, const std::string& name) {
  const std::string expected = absl::StrCat("a whole number from 1 to ", kMaxDevices);
  double count = 0;
  XL_RETURN_IF_ERROR(ReadMember(members, name, expected, count));
  if (count < 1 || count > kMaxDevices || count != std::floor(count)) {
    return InvalidArgument("\"", name, "\" must be ", expected);
  }
  return static_cast<int>(count);
}

absl::StatusOr<CaseSettings> ParseCaseSettings(absl::string_view text) {
  XL_ASSIGN_OR_RETURN(const JsonMembers members, ParseJsonObject(text));
  CaseSettings settings;
  XL_ASSIGN_OR_RETURN(settings.replicas, ReadCount(members, "replicas"));
  XL_ASSIGN_OR_RETURN(settings.partitions, ReadCount(members, "partitions"));
  if (int64_t{settings.replicas} * settings.partitions > kMaxDevices) {
    return InvalidArgument("replicas times partitions is over the limit of ", kMaxDevices);
  }
  XL_RETURN_IF_ERROR(ReadMember(members, "rtol", "a number", settings.tolerance.relative));
  XL_RETURN_IF_ERROR(ReadMember(members, "atol", "a number", settings.tolerance.absolute));
  for (const auto& member : members) {
    absl::string_view name = member.first;
    if (int i = 0; absl::ConsumePrefix(&name, kAbsoluteOfResult) && absl::SimpleAtoi(name, &i)) {
      XL_RETURN_IF_ERROR(
          ReadMember(members, member.first, "a number", settings.absolute_of_result[i]));
    }
  }
  XL_RETURN_IF_ERROR(ReadMember(members, "oracle", "a string", settings.oracle));
  XL_RETURN_IF_ERROR(ReadMember(members, "about", "a string", settings.about));
  XL_RETURN_IF_ERROR(ReadMember(members, "error", "true or false", settings.expects_error));
  return settings;
}

}  // namespace

std::string ArrayPath(const std::string& folder, absl::string_view stem, int index) {
  return fs::path(folder) / absl::StrCat(stem, index, ".npy");
}

std::string ModulePath(const std::string& folder) {
  for (const char* name : kModuleNames) {
    if (std::error_code error; fs::exists(fs::path(folder) / name, error)) {
      return fs::path(folder) / name;
    }
  }
  return fs::path(folder) / kModuleNames[0];
}

std::vector<std::string> ArraysFrom(const std::string& folder, absl::string_view stem, int first) {
  std::set<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    const absl::string_view number = absl::StripSuffix(absl::StripPrefix(name, stem), ".npy");
    int index = 0;
    if (absl::SimpleAtoi(number, &index) && index >= first &&
        name == absl::StrCat(stem, index, ".npy")) {
      paths.insert(entry->path());
    }
  }
  return {paths.begin(), paths.end()};
}

absl::StatusOr<std::vector<StackedArrayReader>> OpenArrays(const std::string& folder,
                                                           absl::string_view stem,
                                                           std::span<const Shape> shapes,
                                                           int num_ranks) {
  if (std::error_code error; !fs::is_directory(folder, error)) {
    return absl::NotFoundError(
        absl::StrCat(folder, " is not a folder; expected one with ", stem, "<N>.npy files"));
  }
  std::vector<StackedArrayReader> readers;
  for (const Shape& shape : shapes) {
    const std::string path = ArrayPath(folder, stem, readers.size());
    if (std::error_code error; !fs::exists(path, error)) {
      return absl::NotFoundError(absl::StrCat(path, " is missing; the module needs ",
                                              shape.ToString(), " there for each rank"));
    }
    XL_ASSIGN_OR_RETURN(StackedArrayReader reader,
                        StackedArrayReader::Open(path, shape, num_ranks));
    readers.push_back(std::move(reader));
  }
  const std::vector<std::string> extra = ArraysFrom(folder, stem, shapes.size());
  if (!extra.empty()) {
    return InvalidArgument(extra[0], " is one too many: the module has ", shapes.size(),
                           stem == kArgumentStem ? " argument" : " result",
                           shapes.size() == 1 ? "" : "s");
  }
  return readers;
}

absl::StatusOr<CaseSettings> ReadCaseSettings(const std::string& folder) {
  XL_ASSIGN_OR_RETURN(const File file, File::OpenToRead(fs::path(folder) / kSettingsName));
  XL_ASSIGN_OR_RETURN(const std::string text, file.ReadToEnd(kMaxCaseSettingsBytes));
  absl::StatusOr<CaseSettings> settings = ParseCaseSettings(text);
  if (!settings.ok()) return WithContext(settings.status(), file.name());
  return settings;
}

Tolerance CaseSettings::ToleranceOf(int result) const {
  const auto own = absolute_of_result.find(result);
  return {tolerance.relative, own != absolute_of_result.end() ? own->second : tolerance.absolute};
}

std::string FormatCaseSettings(const CaseSettings& settings) {
  Json::Members members = {{"replicas", settings.replicas},
                           {"partitions", settings.partitions},
                           {"rtol", settings.tolerance.relative},
                           {"atol", settings.tolerance.absolute}};
  for (const auto& [result, absolute] : settings.absolute_of_result) {
    members.emplace_back(absl::StrCat(kAbsoluteOfResult, result), absolute);
  }
  if (settings.expects_error) members.emplace_back("error", true);
  members.emplace_back("about", settings.about);
  members.emplace_back("oracle", settings.oracle);
  return Json::Object(members).text() + "\n";
}

std::vector<std::string> NewCaseFiles(const std::string& folder, int num_arguments, int num_results,
                                      bool module_is_proto) {
  std::vector<std::string> paths;
  paths.reserve(num_arguments + num_results + 2);
  for (int i = 0; i < num_arguments; ++i) paths.push_back(ArrayPath(folder, kArgumentStem, i));
  for (int i = 0; i < num_results; ++i) paths.push_back(ArrayPath(folder, kResultStem, i));
  paths.push_back(fs::path(folder) / kModuleNames[module_is_proto ? 1 : 0]);
  paths.push_back(fs::path(folder) / kSettingsName);
  return paths;
}

std::vector<std::string> ExistingCaseFiles(const std::string& folder) {
  std::vector<std::string> paths = ArraysFrom(folder, kArgumentStem, 0);
  for (std::string& path : ArraysFrom(folder, kResultStem, 0)) paths.push_back(std::move(path));
  const auto look_for = [&](const char* name) {
    const fs::path path = fs::path(folder) / name;
    if (std::error_code error; fs::exists(fs::symlink_status(path, error))) paths.push_back(path);
  };
  std::ranges::for_each(kModuleNames, look_for);
  look_for(kSettingsName);
  return paths;
}

absl::StatusOr<std::vector<std::string>> FindCases(const std::string& root) {
  std::set<std::string> folders;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(root, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.filename() == kSettingsName || std::ranges::count(kModuleNames, path.filename()) > 0) {
      folders.insert(path.parent_path());
    }
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot search " + root);
  return std::vector(folders.begin(), folders.end());
}

}  // namespace xla_like
