#include "xla_like/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <vector>

#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

constexpr int64_t kReadBytes = 1 << 16;

// Calls `transfer(done)`, a read or a write, until `bytes` have moved.
template <typename Transfer>
absl::Status TransferAll(int64_t bytes, absl::string_view verb, absl::string_view name,
                         Transfer transfer) {
  for (int64_t done = 0; done < bytes;) {
    const ssize_t moved = TEMP_FAILURE_RETRY(transfer(done));
    if (moved < 0) return ErrnoError(absl::StrCat("cannot ", verb, " ", name));
    if (moved == 0) return InvalidArgument(name, " ends ", bytes - done, " bytes too soon");
    done += moved;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<File> File::OpenToRead(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return ErrnoError("cannot open " + path);
  return File(descriptor, path);
}

absl::StatusOr<int64_t> File::Size() const {
  struct stat info = {};
  if (fstat(descriptor(), &info) != 0) return ErrnoError("cannot read " + name_);
  return info.st_size;
}

absl::Status File::ReadAt(int64_t offset, int64_t bytes, void* to) const {
  return TransferAll(bytes, "read", name_, [&](int64_t done) {
    return pread(descriptor(), static_cast<char*>(to) + done, bytes - done, offset + done);
  });
}

absl::Status File::WriteAt(int64_t offset, int64_t bytes, const void* from) const {
  return TransferAll(bytes, "write", name_, [&](int64_t done) {
    return pwrite(descriptor(), static_cast<const char*>(from) + done, bytes - done, offset + done);
  });
}

absl::Status File::Write(absl::string_view bytes) const {
  return TransferAll(bytes.size(), "write", name_, [&](int64_t done) {
    return write(descriptor(), bytes.data() + done, bytes.size() - done);
  });
}

absl::StatusOr<bool> File::ReadSome(std::string& to) const {
  char chunk[kReadBytes];
  const ssize_t bytes = TEMP_FAILURE_RETRY(read(descriptor(), chunk, sizeof(chunk)));
  if (bytes < 0) return ErrnoError("cannot read " + name_);
  to.append(chunk, bytes);
  return bytes > 0;
}

// A stream is held in pieces, as one growing string would need three times its size.
absl::StatusOr<std::string> File::ReadToEnd(int64_t max_bytes) const try {
  XL_ASSIGN_OR_RETURN(const int64_t known_size, Size());
  std::vector<std::string> pieces;
  int64_t total = 0;
  for (bool more = true; more;) {
    if (std::max(total, known_size) > max_bytes) {
      return InvalidArgument(name_, " is over the limit of ", max_bytes, " bytes");
    }
    if (pieces.empty() || pieces.back().capacity() - pieces.back().size() < kReadBytes) {
      pieces.emplace_back().reserve(std::max(known_size - total, total / 8) + 2 * kReadBytes);
    }
    total -= std::ssize(pieces.back());
    XL_ASSIGN_OR_RETURN(more, ReadSome(pieces.back()));
    total += std::ssize(pieces.back());
  }
  return pieces.size() == 1 ? std::move(pieces[0]) : absl::StrJoin(pieces, "");
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of memory while reading " + name_);
}

absl::Status CheckSparesInputs(std::initializer_list<std::string> outputs,
                               std::initializer_list<std::string> inputs) {
  for (const std::string& output : outputs) {
    for (const std::string& input : inputs) {
      struct stat a = {}, b = {};
      if (stat(output.c_str(), &a) == 0 && stat(input.c_str(), &b) == 0 && a.st_dev == b.st_dev &&
          a.st_ino == b.st_ino) {
        return InvalidArgument(output, " would replace the input");
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Pipe> Pipe::Create() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return ErrnoError("cannot create a pipe");
  return Pipe{File(ends[0], "a pipe"), File(ends[1], "a pipe")};
}

}  // namespace xla_like
