// Unix sockets that carry messages and descriptors between the processes of one user.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_LOCAL_SOCKET_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_LOCAL_SOCKET_H_

#include <span>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "xla_like/backends/cpu/collectives/shm/os_handles.h"

namespace xla_like::shm {

// Names are in the abstract namespace, so they leave no file. A wait that passes its deadline is
// DeadlineExceeded, and a closed connection Unavailable.
class LocalSocket {
 public:
  // Without a name, the kernel picks one.
  static absl::StatusOr<LocalSocket> Listen(const std::string& name = "");
  static absl::StatusOr<LocalSocket> Connect(const std::string& name, absl::Time deadline);

  absl::StatusOr<std::string> Name() const;

  // Skips other users' connections.
  absl::StatusOr<LocalSocket> Accept(absl::Time deadline) const;
  bool IsClosed() const;
  // Waits until any of them has a caller or a message, or is closed.
  static absl::Status AwaitAny(std::span<const LocalSocket* const> sockets, absl::Time deadline);

  struct Message {
    std::string bytes;
    std::vector<Descriptor> descriptors;
  };
  static constexpr int kMaxBytes = 8192;
  static constexpr int kMaxDescriptors = 2;

  absl::Status Send(absl::string_view bytes, std::span<const int> descriptors,
                    absl::Time deadline) const;
  absl::StatusOr<Message> Receive(absl::Time deadline) const;

 private:
  explicit LocalSocket(Descriptor socket) : socket_(std::move(socket)) {}
  static absl::StatusOr<LocalSocket> Open();

  Descriptor socket_;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_LOCAL_SOCKET_H_
