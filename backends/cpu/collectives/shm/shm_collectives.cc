// Registers the backends "threads" and "shm". They are one implementation: ranks of one
// Collectives share an address space, and others share memory files.

#include "xla_like/backends/cpu/collectives/shm/shm_collectives.h"

#include <cerrno>
#include <cstring>

#include "absl/strings/match.h"
#include "xla_like/backends/cpu/collectives/cpu_communicator.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/os/net/sockets.h"
#include "xla_like/core/status.h"

namespace xla_like::shm {
namespace {

absl::StatusOr<std::unique_ptr<Collectives>> Create(CollectivesOptions options) {
  XL_ASSIGN_OR_RETURN(const ShmAlgorithm algorithm, ParseAlgorithm(options.algorithm));
  XL_ASSIGN_OR_RETURN(const std::shared_ptr<SharedHeap> heap, SharedHeap::Create());
  return std::make_unique<ShmCollectives>(std::move(options), algorithm, heap);
}

absl::Status WithDescriptorAdvice(const absl::Status& status, int num_ranks) {
  if (!absl::IsResourceExhausted(status) ||
      !absl::StrContains(status.message(), std::strerror(EMFILE))) {
    return status;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat(status.message(), "; ", DescriptorAdvice("connecting", 3 * num_ranks + 2)));
}

[[maybe_unused]] const bool kRegistered =
    RegisterCollectives("threads", Create).ok() && RegisterCollectives("shm", Create).ok();

}  // namespace

absl::StatusOr<ShmAlgorithm> ParseAlgorithm(const std::string& name) {
  if (name.empty()) return ShmAlgorithm::kBySize;
  if (name == "staged") return ShmAlgorithm::kStaged;
  if (name == "direct") return ShmAlgorithm::kDirect;
  return InvalidArgument("shared memory has no algorithm '", name,
                         "'; its algorithms are direct, staged");
}

absl::StatusOr<Communicators> ShmCollectives::Connect(const CliqueKey& clique,
                                                      std::span<const RankId> ranks,
                                                      const std::string& id, ConnectWatch& watch) {
  if (clique.size() > kMaxRanksOnHost) {
    return InvalidArgument("a clique of ", clique.size(), " ranks is past the limit of ",
                           kMaxRanksOnHost, " on one host");
  }
  const absl::StatusOr<Membership> membership =
      rendezvous_.Join(clique, ranks, id, options(), watch);
  XL_RETURN_IF_ERROR(WithContext(WithDescriptorAdvice(membership.status(), clique.size()),
                                 "connecting clique ", clique.ToString()));
  Communicators communicators;
  for (RankId rank : ranks) {
    XL_ASSIGN_OR_RETURN(
        communicators.emplace_back(),
        MakeCpuCommunicator(clique, rank, MakeShmTransport(*membership, rank.value(), algorithm_),
                            options()));
    if (absl::Status status = membership->control->ReserveSlots(rank.value()); !status.ok()) {
      communicators.back()->Abort(status);
      return status;
    }
  }
  return communicators;
}

}  // namespace xla_like::shm
