// One rank's handle on a clique.

#ifndef XLA_LIKE_CORE_COMMUNICATOR_H_
#define XLA_LIKE_CORE_COMMUNICATOR_H_

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "xla_like/core/buffer_view.h"
#include "xla_like/core/clique.h"
#include "xla_like/core/future.h"
#include "xla_like/core/operation.h"
#include "xla_like/core/signature.h"

namespace xla_like {

class PeerMemory;
class ThreadWaits;

enum class Liveness : uint8_t {
  kAlive,
  kSilent,  // Nothing has been heard for CollectivesOptions::silence_limit: frozen, or cut off.
  kLeft,    // It destroyed its communicator.
  kDead,    // Its process ended without that.
};

// A collective on device memory can be part of a CUDA graph.
enum class GraphUse : uint8_t {
  kNone,
  kCapture,  // Only add it to the graph that the stream is capturing. It has run once before.
  kReplay,   // That graph has just been launched on the stream: only check and watch it.
};

struct CallOptions {
  // Counted from the call. By default, the one that the communicator was created with.
  std::optional<absl::Duration> timeout;
  // Becomes part of the signature. It needs to last only until the call returns.
  const Label* label = nullptr;
  // The stream that orders the operation on a GPU. CPU backends have none.
  void* stream = nullptr;
  GraphUse graph_use = GraphUse::kNone;
  // The signature is that of this operation, which runs elsewhere. It is a send if the call is one,
  // and likewise for a receive. It needs to last only until the call returns.
  const Operation* stands_for = nullptr;
};

// No call waits for a peer; each returns a future that is ready when the work has finished on this
// rank. Buffers belong to the operation until then. After that no peer can change them, even if the
// operation failed.
//
// All ranks issue the same collectives in the same order; a difference is an error that shows both
// sides. Sends and receives are outside that order. Any error, bad arguments included, fails all
// pending and later operations of the communicator, on every rank.
//
// Inputs and outputs must not overlap, except as each method says. N is the number of ranks.
// Methods are thread-safe. Destruction fails what is pending.
class Communicator {
 public:
  virtual ~Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  const CliqueKey& clique() const { return clique_; }
  RankId rank() const { return rank_; }
  int num_ranks() const { return clique_.size(); }

  // `recv` may be `send`.
  Future AllReduce(const BufferView& send, const BufferView& recv, ElementType type,
                   const Reduction& reduction, const CallOptions& options = {});

  // Only the root's `recv` is used; it may be `send`.
  Future Reduce(const BufferView& send, const BufferView& recv, ElementType type,
                const Reduction& reduction, RankId root, const CallOptions& options = {});

  // `send` is N blocks, and rank r receives the reduction of block r. `recv` may be that block.
  Future ReduceScatter(const BufferView& send, const BufferView& recv, ElementType type,
                       const Reduction& reduction, const CallOptions& options = {});

  // `recv` is N blocks, and block r comes from rank r. `send` may be this rank's block.
  Future AllGather(const BufferView& send, const BufferView& recv, ElementType type,
                   const CallOptions& options = {});

  // Only the root's `send` is used; it may be `recv`.
  Future Broadcast(const BufferView& send, const BufferView& recv, ElementType type, RankId root,
                   const CallOptions& options = {});

  // Block r of `send` goes to rank r; block r of `recv` comes from it. `recv` may be `send`.
  Future AllToAll(const BufferView& send, const BufferView& recv, ElementType type,
                  const CallOptions& options = {});
  // The same with a buffer for each block. recvs[r] may be sends[r].
  Future AllToAll(std::span<const BufferView> sends, std::span<const BufferView> recvs,
                  ElementType type, const CallOptions& options = {});

  Future RaggedAllToAll(const BufferView& send, const BufferView& recv, ElementType type,
                        const RaggedTables& tables, const CallOptions& options = {});

  // Every rank takes part, with buffers of one size. Without a `source`, `recv` is zeroed. `recv`
  // may be `send`.
  Future CollectivePermute(const BufferView& send, const BufferView& recv, ElementType type,
                           std::optional<RankId> source, std::span<const RankId> targets,
                           const CallOptions& options = {});

  Future Barrier(const CallOptions& options = {});

  // Sends and receives match first-in first-out for each directed pair, and a pending one holds up
  // no other kind of operation. A send may finish before its receive is issued, but need not.
  Future Send(const BufferView& send, ElementType type, RankId peer,
              const CallOptions& options = {});
  Future Recv(const BufferView& recv, ElementType type, RankId peer,
              const CallOptions& options = {});

  // What the methods above call. Use it to issue an operation that was prepared in advance.
  Future Issue(const Operation& operation, const CallOptions& options = {});

  // Fails all pending and later operations with `reason`, here and on the peers. Only the first
  // failure counts.
  virtual void Abort(const absl::Status& reason) = 0;

  // The failure that ended this communicator, if any. It does not wait.
  virtual absl::Status HealthCheck() = 0;

  // Who is alive, by rank. It does not wait, and goes on working after a failure.
  virtual std::vector<Liveness> RollCall() = 0;

  // Each rank's last operations, and who waits for whom, as far as this process has heard. After a
  // failure it first gives the peers a moment to send theirs.
  virtual std::string FlightReport() = 0;

  // Null, on every rank of the clique, unless they can all write into one another's memory.
  virtual PeerMemory* peer_memory() { return nullptr; }

  // Of threads that take turns, gives the one that issues now or did last. That may be null.
  using WhoseTurn = std::function<std::shared_ptr<ThreadWaits>()>;
  // Promises that only that thread issues here, so that a search for deadlocks counts them all as
  // one. A backend that wraps another passes it on.
  virtual void NoteTurns(const WhoseTurn& /*whose_turn*/) {}

 protected:
  Communicator(CliqueKey clique, RankId rank) : clique_(std::move(clique)), rank_(rank) {}

  // `operation` has passed Validate.
  virtual Future Start(const Operation& operation, const CallOptions& options) = 0;

 private:
  friend class Collectives;

  std::string id_;  // That of Collectives::Connect.
  CliqueKey clique_;
  RankId rank_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_COMMUNICATOR_H_
