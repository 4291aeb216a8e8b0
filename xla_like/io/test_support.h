// Scratch files for tests.

#ifndef XLA_LIKE_IO_TEST_SUPPORT_H_
#define XLA_LIKE_IO_TEST_SUPPORT_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "xla_like/core/test_support.h"

namespace xla_like {

// Removed on destruction. Its name has a space in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string Path(const std::string& name = "") const { return path_ + "/" + name; }
  // Creates the folders on the way, and returns the path.
  std::string Write(const std::string& name, absl::string_view contents) const;
  // Writes `values` as a .npy file of `shape`, such as "f32[2,3]".
  template <typename T>
  std::string WriteArray(const std::string& name, absl::string_view shape,
                         const std::vector<T>& values) const {
    return Write(name, NpyBytes(shape, values));
  }
  std::string Read(const std::string& name) const;
  // The files and folders at any depth, hidden ones too, sorted.
  std::vector<std::string> List() const;

  template <typename T>
  static std::string BytesOf(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
  }
  template <typename T>
  static std::string NpyBytes(absl::string_view shape, const std::vector<T>& values) {
    return HeaderFor(shape) + BytesOf(values);
  }

 private:
  static std::string HeaderFor(absl::string_view shape);

  std::string path_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_IO_TEST_SUPPORT_H_
