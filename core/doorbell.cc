#include "xla_like/core/doorbell.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace xla_like {

void Doorbell::Sleep(uint32_t ticket, std::chrono::nanoseconds limit) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(limit);
  const timespec timeout = {seconds.count(), (limit - seconds).count()};
  syscall(SYS_futex, &rings_, FUTEX_WAIT, ticket, &timeout, nullptr, 0);
}

void Doorbell::WakeSleepers() {
  rings_.fetch_add(1);
  syscall(SYS_futex, &rings_, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace xla_like
