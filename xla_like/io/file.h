// Files by descriptor, with errors that name the path.

#ifndef XLA_LIKE_IO_FILE_H_
#define XLA_LIKE_IO_FILE_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/core/os/descriptor.h"

namespace xla_like {

// Owns a descriptor. A forked child may use its copy, and reads and writes that give an offset may
// run at once.
class File {
 public:
  File() = default;
  // `name` is for messages.
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  static absl::StatusOr<File> OpenToRead(const std::string& path);

  int descriptor() const { return descriptor_.get(); }
  const std::string& name() const { return name_; }

  absl::StatusOr<int64_t> Size() const;

  // All of `bytes`, or an error.
  absl::Status ReadAt(int64_t offset, int64_t bytes, void* to) const;
  absl::Status WriteAt(int64_t offset, int64_t bytes, const void* from) const;

  // These use the descriptor's own position, so they also suit pipes.
  absl::Status Write(absl::string_view bytes) const;
  // Appends what one read gives. False at the end of the file.
  absl::StatusOr<bool> ReadSome(std::string& to) const;
  absl::StatusOr<std::string> ReadToEnd(int64_t max_bytes) const;

 private:
  Descriptor descriptor_;
  std::string name_;
};

// An error if one of the paths in `outputs` leads to the same file as one in `inputs`.
absl::Status CheckSparesInputs(std::initializer_list<std::string> outputs,
                               std::initializer_list<std::string> inputs);

struct Pipe {
  static absl::StatusOr<Pipe> Create();
  File reader;
  File writer;
};

}  // namespace xla_like

#endif  // XLA_LIKE_IO_FILE_H_
