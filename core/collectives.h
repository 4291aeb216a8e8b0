// A backend: it makes communicators, and the memory that they move fastest.

#ifndef XLA_LIKE_CORE_COLLECTIVES_H_
#define XLA_LIKE_CORE_COLLECTIVES_H_

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "xla_like/core/buffer_view.h"
#include "xla_like/core/clique.h"
#include "xla_like/core/communicator.h"
#include "xla_like/core/connect_watch.h"
#include "xla_like/core/key_value_store.h"

namespace xla_like {

void WarnOnStandardError(absl::string_view warning);

struct CollectivesOptions {
  // How processes find each other. Without one, all ranks must be in this process.
  std::shared_ptr<KeyValueStore> store;
  // For connecting, and for each operation that does not give its own.
  absl::Duration timeout = absl::Minutes(5);
  // Forces one of the backend's algorithms, for the operations that have it. Empty: choose by size.
  std::string algorithm;
  // Reduce in rank order, which gives the same bits on every CPU backend.
  bool reproducible = false;
  // The numeric IP address at which network backends listen, and which they tell their peers.
  // Empty: loopback, so that only this host can connect.
  std::string address;
  // The job's secret, which network peers prove that they know. Needed beyond loopback.
  std::string token;
  // The groups of hosts that hold this one, outermost first, as in {"cluster-a", "rack-3"}.
  std::vector<std::string> location;
  // Which GPU a GPU backend uses, modulo the number that the process can see.
  int gpu = 0;
  // Lets several ranks use one GPU, for testing.
  bool share_gpu = false;
  // An operation or connect that has waited this long for a living rank gives one warning.
  absl::Duration warn_after = absl::Seconds(10);
  // Gets each warning, on any thread, and must not block. By default it goes to standard error.
  std::function<void(absl::string_view)> warn = WarnOnStandardError;
  // A rank that gives no sign of life for this long counts as frozen or cut off. Raise it to stop a
  // rank in a debugger.
  absl::Duration silence_limit = absl::Seconds(15);
};

using Communicators = std::vector<std::unique_ptr<Communicator>>;

// Thread-safe. Create it after any fork. Communicators and buffers may outlive it.
class Collectives {
 public:
  virtual ~Collectives();
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;

  const CollectivesOptions& options() const { return options_; }

  // Zeroed memory that this backend's communicators use without copies, where they can.
  virtual absl::StatusOr<Buffer> Allocate(int64_t bytes);

  // Copies between views of one size, each in host memory or in that from Allocate, and waits.
  virtual absl::Status Copy(const BufferView& from, const BufferView& to);

  // One rank makes the id, and passes it to the others by any means. It serves once.
  virtual absl::StatusOr<CliqueId> CreateUniqueCliqueId();

  // Returns a communicator for each of `ranks`, once all the ranks of the clique have been asked
  // for, here or elsewhere. Without an `id`, a rank's k-th request for a clique meets the other
  // ranks' k-th. Callers that share several cliques create them in the same order. Here and below,
  // `timeout` is for this call alone, and what a rank does after its call has returned cannot fail
  // the others' calls.
  absl::StatusOr<Communicators> CreateCommunicators(
      const CliqueKey& clique, std::span<const RankId> ranks,
      std::optional<CliqueId> id = std::nullopt,
      std::optional<absl::Duration> timeout = std::nullopt);

  // The same for all the ranks of devices 0 to `num_ranks` - 1, in this process.
  absl::StatusOr<Communicators> CreateLocalCommunicators(int num_ranks);

  struct SplitRequest {
    Communicator* parent;
    int color;  // Ranks of one color form a clique. A negative color joins none, and gets null.
    int key;    // Orders the new clique; ties keep the parent's order.
  };
  // A collective on the parent clique, with a request for each of the caller's ranks in it.
  absl::StatusOr<Communicators> SplitCommunicators(
      std::span<const SplitRequest> requests, std::optional<absl::Duration> timeout = std::nullopt);

  // Forms a clique of the parents' ranks that are still alive, in their old order. Each of them
  // must call it, or destroy its communicator to stay out. `parents` are the caller's ranks of one
  // clique, and are aborted unless they have failed already.
  absl::StatusOr<Communicators> ShrinkCommunicators(
      std::span<Communicator* const> parents, std::optional<absl::Duration> timeout = std::nullopt);

  // Callbacks run when this object is destroyed, the latest first.
  void AddOnDestroyCallback(std::function<void()> callback);

 protected:
  // Fills in an in-process store if `options` has none.
  explicit Collectives(CollectivesOptions options);

  // `ranks` are distinct, in range and not empty. `id` is text, fit to begin the store's keys.
  // Every wait goes through `watch`.
  virtual absl::StatusOr<Communicators> Connect(const CliqueKey& clique,
                                                std::span<const RankId> ranks,
                                                const std::string& id, ConnectWatch& watch) = 0;

 private:
  // Whether the other ranks may be late, or are known to be on their way.
  enum class Arrival : bool { kAnyTime, kAtOnce };
  absl::StatusOr<Communicators> Meet(const CliqueKey& clique, std::span<const RankId> ranks,
                                     const std::optional<CliqueId>& id, absl::Duration timeout,
                                     Arrival arrival);

  // How often `rank` has been asked for under `name` before.
  absl::StatusOr<int> NumberRequest(const std::string& name, RankId rank);

  CollectivesOptions options_;
  std::mutex mutex_;
  std::map<std::string, int> requests_made_;
  std::vector<std::function<void()>> on_destroy_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_COLLECTIVES_H_
