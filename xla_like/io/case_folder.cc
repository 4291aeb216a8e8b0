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
  XL_ASSIGN_OR_RETURN(const File file, File::OpenToRead(fs::path(folder) / "case.json"));
  XL_ASSIGN_OR_RETURN(const std::string text, file.ReadToEnd(kMaxCaseSettingsBytes));
  absl::StatusOr<CaseSettings> settings = ParseCaseSettings(text);
  if (!settings.ok()) return WithContext(settings.status(), file.name());
  return settings;
}

absl::StatusOr<std::vector<std::string>> FindCases(const std::string& root) {
  std::set<std::string> folders;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(root, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.filename() == "case.json" || std::ranges::count(kModuleNames, path.filename()) > 0) {
      folders.insert(path.parent_path());
    }
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot search " + root);
  return std::vector(folders.begin(), folders.end());
}

}  // namespace xla_like
