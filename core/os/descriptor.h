// The owner of a file descriptor.

#ifndef XLA_LIKE_CORE_OS_DESCRIPTOR_H_
#define XLA_LIKE_CORE_OS_DESCRIPTOR_H_

#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace xla_like {

// The failure in `errno`, as "ACTION: reason".
absl::Status ErrnoError(absl::string_view action);

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  // Takes the result of a system call; a failure is reported from errno, as part of `doing`.
  static absl::StatusOr<Descriptor> FromCall(int result, absl::string_view doing);

  int get() const { return fd_; }

 private:
  int fd_ = -1;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OS_DESCRIPTOR_H_
