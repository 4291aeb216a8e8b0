// Ends a wait in poll from another thread.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_SOCKET_BELL_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_SOCKET_BELL_H_

#include <poll.h>
#include <sys/eventfd.h>

#include <chrono>
#include <ctime>
#include <span>

#include "xla_like/core/os/descriptor.h"
#include "xla_like/core/status.h"

namespace xla_like::tcp {

class SocketBell {
 public:
  absl::Status Open() {
    XL_ASSIGN_OR_RETURN(event_, Descriptor::FromCall(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                                     "cannot open an eventfd"));
    return absl::OkStatus();
  }

  // Ends the current Wait, or else the next.
  void Ring() const { eventfd_write(event_.get(), 1); }

  // The first of `watched` is left free for the bell. One thread may wait at a time.
  void Wait(std::span<pollfd> watched, std::chrono::nanoseconds limit) const {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(limit);
    const timespec timeout = {seconds.count(), (limit - seconds).count()};
    watched[0] = {event_.get(), POLLIN};
    ppoll(watched.data(), watched.size(), &timeout, nullptr);
    if (eventfd_t rings = 0; watched[0].revents != 0) eventfd_read(event_.get(), &rings);
  }

 private:
  Descriptor event_;
};

}  // namespace xla_like::tcp

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_SOCKET_BELL_H_
