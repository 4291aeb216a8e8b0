// Owners of a file descriptor and of a memory mapping.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_OS_HANDLES_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_OS_HANDLES_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/backends/cpu/collectives/cache_lines.h"

namespace xla_like::shm {

constexpr int64_t kHugePageBytes = 2 << 20;
int64_t PageBytes();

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

// Memory with no name in any file system, so nothing is left behind and /dev/shm sets no limit.
absl::StatusOr<Descriptor> CreateMemoryFile(const char* name);

// Gives a range of a memory file its pages, so that a shortage is an error now and not SIGBUS
// later. The pages come from the calling thread's NUMA node. The file grows as needed.
absl::Status ReservePages(const Descriptor& file, int64_t offset, int64_t bytes);

// Unmaps when the last copy goes.
using Mapping = std::shared_ptr<std::byte>;

// A large mapping starts on a huge page.
absl::StatusOr<Mapping> MapShared(const Descriptor& file, int64_t offset, int64_t bytes);

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_OS_HANDLES_H_
