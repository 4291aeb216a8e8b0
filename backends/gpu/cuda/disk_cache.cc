#include "xla_like/backends/gpu/cuda/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "xla_like/core/os/descriptor.h"
#include "xla_like/core/status.h"

namespace xla_like::gpu {
namespace {

// A key picks its file by its hash, and replaces whatever was there.
constexpr size_t kNumFiles = 4096;
constexpr size_t kChecksumBytes = 16;
// The process that holds a file may have been stopped.
constexpr absl::Duration kLongestWait = absl::Seconds(15);

std::string Checksum(absl::string_view bytes) {
  const size_t hash = std::hash<std::string_view>()({bytes.data(), bytes.size()});
  return absl::StrCat(absl::Hex(hash, absl::kZeroPad16));
}

void WaitForTurn(const Descriptor& file) {
  const absl::Time end = absl::Now() + kLongestWait;
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && absl::Now() < end) {
    absl::SleepFor(absl::Milliseconds(2));
  }
}

}  // namespace

std::string KernelCacheFolder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return absl::StrCat(cache, "/xla_like/kernels");
  const char* home = std::getenv("HOME");
  return home != nullptr ? absl::StrCat(home, "/.cache/xla_like/kernels") : "";
}

absl::StatusOr<std::string> FindOrMake(const std::string& folder, const std::string& key,
                                       const std::function<absl::StatusOr<std::string>()>& make) {
  std::error_code unusable;
  std::filesystem::create_directories(folder, unusable);
  if (unusable) return make();
  const std::string path = absl::StrCat(folder, "/", std::hash<std::string>()(key) % kNumFiles);
  const Descriptor lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  WaitForTurn(lock);

  const std::string header = absl::StrCat(key.size(), " ", key);
  const std::string contents = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  absl::string_view rest = contents;
  if (absl::ConsumePrefix(&rest, header) && rest.size() >= kChecksumBytes &&
      rest.substr(0, kChecksumBytes) == Checksum(rest.substr(kChecksumBytes))) {
    return std::string(rest.substr(kChecksumBytes));
  }
  XL_ASSIGN_OR_RETURN(std::string value, make());
  std::ofstream(path) << header << Checksum(value) << value;
  return value;
}

}  // namespace xla_like::gpu
