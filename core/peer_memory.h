// Lets a rank compute straight from and into its peers' buffers, where they share memory.

#ifndef XLA_LIKE_CORE_PEER_MEMORY_H_
#define XLA_LIKE_CORE_PEER_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "xla_like/core/buffer_view.h"

namespace xla_like {

// Belongs to a communicator, and serves one thread at a time. Each rank opens a buffer, and the
// ranks gather the locations. They work, pass a barrier, and close. A rank that meets an error
// aborts the communicator before it closes. Once it has closed, no peer can change its buffer.
class PeerMemory {
 public:
  // What peers pass to Map. Empty unless `buffer` is shared memory from Collectives::Allocate.
  virtual std::optional<int64_t> Open(const BufferView& buffer) = 0;
  // The same for a buffer that peers only read. They have finished once the barrier has.
  virtual std::optional<int64_t> Show(const BufferView& buffer) const = 0;
  // An error if writes may have been lost.
  virtual absl::Status Close() = 0;

  // The address is good only within Access.
  virtual absl::StatusOr<std::byte*> Map(int rank, int64_t location, int64_t bytes) = 0;
  // Calls `work`, which should take at most some milliseconds, unless the clique has failed. After
  // an error, what it read cannot be trusted.
  virtual absl::Status Access(absl::FunctionRef<void()> work) = 0;

 protected:
  ~PeerMemory() = default;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_PEER_MEMORY_H_
