#include "xla_like/backends/cpu/collectives/shm/os_handles.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

#include "absl/strings/str_cat.h"

namespace xla_like::shm {

int64_t PageBytes() { return sysconf(_SC_PAGESIZE); }

absl::StatusOr<Descriptor> CreateMemoryFile(const char* name) {
  return Descriptor::FromCall(memfd_create(name, MFD_CLOEXEC), "creating shared memory");
}

absl::Status ReservePages(const Descriptor& file, int64_t offset, int64_t bytes) {
  // Past this limit the kernel would send SIGXFSZ.
  rlimit limit = {};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
      static_cast<rlim_t>(offset + bytes) > limit.rlim_cur) {
    return absl::ResourceExhaustedError(
        absl::StrCat("shared memory needs a file of ", offset + bytes,
                     " bytes, but the file size limit (ulimit -f) is ", limit.rlim_cur));
  }
  if (TEMP_FAILURE_RETRY(fallocate(file.get(), 0, offset, bytes)) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, absl::StrCat("reserving ", bytes, " bytes of shared memory"));
}

absl::StatusOr<Mapping> MapShared(const Descriptor& file, int64_t offset, int64_t bytes) {
  const auto error = [bytes] {
    return absl::ErrnoToStatus(errno, absl::StrCat("mapping ", bytes, " bytes of shared memory"));
  };
  const int64_t slack = bytes >= kHugePageBytes ? kHugePageBytes : 0;
  void* reserved = mmap(nullptr, bytes + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) return error();
  const int64_t skipped = slack == 0 ? 0 : -reinterpret_cast<uintptr_t>(reserved) % slack;
  Mapping mapping(static_cast<std::byte*>(reserved) + skipped,
                  [reserved, length = bytes + slack](std::byte*) { munmap(reserved, length); });
  if (mmap(mapping.get(), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.get(),
           offset) == MAP_FAILED) {
    return error();
  }
  return mapping;
}

}  // namespace xla_like::shm
