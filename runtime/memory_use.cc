#include "xla_like/runtime/memory_use.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/str_format.h"

namespace xla_like {
namespace {

// Memory and swap, or a container's limit.
double HostBytes() {
  struct sysinfo host = {};
  sysinfo(&host);
  const double bytes = static_cast<double>(host.totalram + host.totalswap) * host.mem_unit;
  double limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(bytes, limit) : bytes;
}

}  // namespace

absl::Status CheckHostMemory(int64_t bytes_each, int num_devices) {
  constexpr double kGiB = 1 << 30;
  const double needed = static_cast<double>(bytes_each) * num_devices;
  const double present = HostBytes();
  if (needed <= present) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the program needs %.1f GiB of memory (%d bytes on each of %d devices), and this host has "
      "%.1f GiB",
      needed / kGiB, bytes_each, num_devices, present / kGiB));
}

}  // namespace xla_like
