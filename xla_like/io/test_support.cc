#include "xla_like/io/test_support.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "xla_like/hlo/parser.h"
#include "xla_like/io/npy_header.h"

namespace xla_like {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() : path_(testing::TempDir() + "scratch XXXXXX") {
  EXPECT_NE(mkdtemp(path_.data()), nullptr);
}

ScratchFolder::~ScratchFolder() { fs::remove_all(path_); }

std::string ScratchFolder::Write(const std::string& name, absl::string_view contents) const {
  fs::create_directories(fs::path(Path(name)).parent_path());
  std::ofstream(Path(name)) << contents;
  return Path(name);
}

std::string ScratchFolder::Read(const std::string& name) const {
  std::ifstream file(Path(name));
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> ScratchFolder::List() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::recursive_directory_iterator(path_)) {
    names.push_back(entry.path().lexically_relative(path_));
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string ScratchFolder::HeaderFor(absl::string_view shape) {
  return FormatNpyHeader(ParseShape(shape).value());
}

}  // namespace xla_like
