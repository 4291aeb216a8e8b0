// The backend for ranks that share a host.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHM_COLLECTIVES_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHM_COLLECTIVES_H_

#include <memory>
#include <span>
#include <string>
#include <utility>

#include "xla_like/backends/cpu/collectives/shm/rendezvous.h"
#include "xla_like/backends/cpu/collectives/shm/shm_transport.h"
#include "xla_like/core/collectives.h"

namespace xla_like::shm {

absl::StatusOr<ShmAlgorithm> ParseAlgorithm(const std::string& name);

// Every algorithm reduces in rank order, so `reproducible` needs nothing.
class ShmCollectives : public Collectives {
 public:
  ShmCollectives(CollectivesOptions options, ShmAlgorithm algorithm,
                 const std::shared_ptr<SharedHeap>& heap)
      : Collectives(std::move(options)), algorithm_(algorithm), heap_(heap), rendezvous_(heap) {}

  absl::StatusOr<Buffer> Allocate(int64_t bytes) override { return heap_->Allocate(bytes); }

 protected:
  absl::StatusOr<Communicators> Connect(const CliqueKey& clique, std::span<const RankId> ranks,
                                        const std::string& id, ConnectWatch& watch) override;

 private:
  const ShmAlgorithm algorithm_;
  const std::shared_ptr<SharedHeap> heap_;
  Rendezvous rendezvous_;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHM_COLLECTIVES_H_
