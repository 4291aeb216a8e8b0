// Gives a caller its part in the shared memory of a clique.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_RENDEZVOUS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_RENDEZVOUS_H_

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "xla_like/backends/cpu/collectives/shm/member.h"
#include "xla_like/core/collectives.h"

namespace xla_like::shm {

// One for each Collectives. Thread-safe.
class Rendezvous {
 public:
  explicit Rendezvous(std::shared_ptr<SharedHeap> heap) : heap_(std::move(heap)) {}

  absl::StatusOr<Membership> Join(const CliqueKey& clique, std::span<const RankId> ranks,
                                  const std::string& id, const CollectivesOptions& options,
                                  ConnectWatch& watch);

  // Returns the object that already stands for the owner of `heap`, or a new one, so that a
  // process costs two descriptors however many cliques it is in.
  absl::StatusOr<std::shared_ptr<PeerProcess>> Adopt(Descriptor heap, Descriptor pidfd);
  // Likewise, so that threads use one address for each flag, as a race detector needs.
  absl::StatusOr<std::shared_ptr<ControlBlock>> MapControlBlock(Descriptor file, int num_ranks,
                                                                const Tuning& tuning);

 private:
  template <typename T>
  using ByInode = std::map<uint64_t, std::weak_ptr<T>>;
  template <typename T, typename Make>
  absl::StatusOr<std::shared_ptr<T>> OnePerFile(ByInode<T>& known, const Descriptor& file,
                                                Make make);
  absl::StatusOr<std::shared_ptr<PeerProcess>> ThisProcess();

  const std::shared_ptr<SharedHeap> heap_;
  std::atomic<bool> in_crowded_clique_ = false;
  std::mutex mutex_;
  ByInode<PeerProcess> processes_;
  ByInode<ControlBlock> control_blocks_;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_RENDEZVOUS_H_
