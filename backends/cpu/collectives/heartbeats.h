// How the ranks of a clique learn who is alive and what each is doing, apart from any operation.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HEARTBEATS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HEARTBEATS_H_

#include <span>
#include <string>

#include "absl/strings/string_view.h"
#include "xla_like/core/communicator.h"

namespace xla_like {

struct PeerNews {
  Liveness presence = Liveness::kAlive;
  std::string bulletin;  // The latest that has arrived.
};

// Belongs to a transport, and is called under the same lock. Neither method waits. Both go on
// working after Transport::Fail, because the survivors need to know who is left.
class Heartbeats {
 public:
  static constexpr int kMaxBulletinBytes = 8192;

  // Sends opaque bytes to every peer. A bulletin may be dropped for a later one, but the last
  // arrives, however full the data channels are, and before word of this rank's departure.
  virtual void Beat(absl::string_view bulletin) = 0;

  // Brings `news`, which is by rank and the same on every call, up to date. The own entry is not
  // used. It is called at least a few times a second.
  virtual void Listen(std::span<PeerNews> news) = 0;

  // For a transport that has no thread of its own to show that this process runs. It is called as
  // often as Listen, but without the lock, which another thread may hold for long.
  virtual void ShowLife() {}

 protected:
  ~Heartbeats() = default;
};

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_HEARTBEATS_H_
