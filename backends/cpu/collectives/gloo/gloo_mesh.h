// One rank's Gloo pairs, with Gloo's exceptions, signals and delays kept inside.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_GLOO_GLOO_MESH_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_GLOO_GLOO_MESH_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/core/os/net/socket_address.h"

namespace xla_like::network {

// Each peer has a pair for each direction. With one for both, Gloo's thread spins for as long as
// another thread writes to the pair, and closing with unread data would lose what was last sent.
//
// The buffers are Gloo's bound ones: a send is one write, where an unbound send takes three and a
// round trip. Methods are thread-safe, given one thread that connects and receives for each peer.
class GlooMesh {
 public:
  static absl::StatusOr<std::unique_ptr<GlooMesh>> Create(int rank, int num_ranks,
                                                          const SocketAddress& address);

  // Call Close first, and let the waits that it ends return.
  virtual ~GlooMesh() = default;

  // Returns a line that `peer` needs in order to connect. The memory outlives the mesh.
  virtual absl::StatusOr<std::string> Listen(int peer, std::span<std::byte> outgoing,
                                             std::span<std::byte> incoming) = 0;

  // Waits until `peer` has called it too.
  virtual absl::Status Connect(int peer, absl::string_view peer_address) = 0;

  // Stops the pacing of the connected sockets, and marks them close-on-exec: a program that this
  // process starts would otherwise hold them open.
  virtual void AdjustSockets() = 0;

  // Gloo connects and closes a pair only when its event loop wakes, which is every 10 ms unless it
  // is hurried.
  virtual void Hurry(bool on) = 0;

  // Starts a copy to the same range of the peer's `incoming`. A broken connection drops it.
  virtual void Put(int peer, int64_t offset, int64_t bytes) = 0;

  // Waits for one more of the peer's copies. False means that the connection has closed, perhaps
  // after copies that were not counted.
  virtual bool AwaitPut(int peer) = 0;

  // Closes the peer's pairs at once, dropping what is unsent. That spares the ports a TIME_WAIT.
  virtual void Reset(int peer) = 0;

  // Closes all pairs, and ends every Connect and AwaitPut. The kernel still delivers what it holds.
  virtual void Close() = 0;
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_GLOO_GLOO_MESH_H_
