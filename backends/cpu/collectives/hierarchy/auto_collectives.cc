// The "auto" backend. A clique on one host is that of "shm". Any other runs nested schedules over
// shared memory and tcp.

#include <algorithm>
#include <optional>
#include <utility>

#include "xla_like/backends/cpu/collectives/hierarchy/host_search.h"
#include "xla_like/backends/cpu/collectives/hierarchy/hybrid_link.h"
#include "xla_like/backends/cpu/collectives/network/link_collectives.h"
#include "xla_like/backends/cpu/collectives/network/listening_address.h"
#include "xla_like/backends/cpu/collectives/shm/shm_collectives.h"
#include "xla_like/backends/cpu/collectives/tcp/connect.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"

namespace xla_like::hierarchy {
namespace {

using network::AddressExchange;
using schedules::AlgorithmSelector;

absl::Status CheckReachable(const AddressExchange& exchange, int rank) {
  XL_ASSIGN_OR_RETURN(const auto address, network::ListeningAddress(exchange.options()));
  if (!address.IsLoopback()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the ranks are on several hosts, but ", exchange.roster().Describe(rank),
      " would listen on loopback; give it an address that the others can reach (--interface, or "
      "CollectivesOptions::address)"));
}

absl::StatusOr<std::shared_ptr<HostMemory>> ShareMemory(const HostSearch& search, int num_ranks,
                                                        int64_t frame_bytes) {
  XL_ASSIGN_OR_RETURN(Descriptor file, search.leads()
                                           ? HostMemory::CreateFile(num_ranks, frame_bytes)
                                           : search.AwaitHandOut());
  if (search.leads()) XL_RETURN_IF_ERROR(search.HandOut(file));
  return HostMemory::Map(std::move(file), num_ranks, frame_bytes);
}

absl::StatusOr<std::vector<std::unique_ptr<HostPort>>> OpenPorts(const HostSearch& search,
                                                                 const CliqueKey& clique,
                                                                 const std::vector<int>& neighbours,
                                                                 std::span<const int> own_ranks,
                                                                 int64_t frame_bytes) {
  const network::Roster roster(clique, neighbours);
  XL_ASSIGN_OR_RETURN(const auto memory, ShareMemory(search, roster.size(), frame_bytes));
  std::vector<std::unique_ptr<HostPort>> ports;
  for (int rank : own_ranks) {
    const int self = static_cast<int>(std::ranges::find(neighbours, rank) - neighbours.begin());
    XL_ASSIGN_OR_RETURN(ports.emplace_back(), HostPort::Open(memory, roster, self));
  }
  return ports;
}

absl::StatusOr<network::Links> ConnectHybridLinks(const AddressExchange& exchange,
                                                  const HostSearch& search,
                                                  const Placement& placement,
                                                  std::span<const int> own_ranks) {
  if (!placement.IsOneHost()) {
    const absl::Status reachable = CheckReachable(exchange, own_ranks.front());
    if (!reachable.ok()) return exchange.GiveUp(reachable);
  }
  XL_ASSIGN_OR_RETURN(tcp::TcpLinks far, tcp::ConnectLinks(exchange, own_ranks));
  const CliqueKey& clique = exchange.roster().clique();
  const std::vector<int> neighbours = placement.RanksOn(placement.HostOf(own_ranks.front()));
  auto ports = OpenPorts(search, clique, neighbours, own_ranks, far.front()->frame_bytes());
  if (!ports.ok()) {
    // It may only be the consequence of a failure of the host's leader.
    absl::Status error = far.front()->failure();
    error.Update(WithContext(ports.status(), clique.DescribeRank(own_ranks.front())));
    error = exchange.GiveUp(error);
    for (const auto& link : far) link->Fail(absl::AbortedError(error.message()));
    return error;
  }
  network::Links links;
  for (size_t i = 0; i < far.size(); ++i) {
    far[i]->AlsoWakeOn((*ports)[i]->bell());
    links.push_back(
        MakeHybridLink(std::move((*ports)[i]), neighbours, std::move(far[i]), clique.size()));
  }
  return links;
}

class AutoCollectives final : public shm::ShmCollectives {
 public:
  // If shm does not know the algorithm, it is a schedule, which then runs on one host too.
  AutoCollectives(CollectivesOptions options, const absl::StatusOr<shm::ShmAlgorithm>& on_one_host,
                  AlgorithmSelector selector, const std::shared_ptr<shm::SharedHeap>& heap)
      : ShmCollectives(std::move(options), on_one_host.value_or(shm::ShmAlgorithm::kBySize), heap),
        forces_schedule_(!on_one_host.ok()),
        selector_(std::move(selector)) {}

 private:
  absl::StatusOr<Communicators> Connect(const CliqueKey& clique, std::span<const RankId> ranks,
                                        const std::string& id, ConnectWatch& watch) override {
    if (ranks.size() == clique.size() && !forces_schedule_) {
      return ShmCollectives::Connect(clique, ranks, id, watch);
    }
    std::vector<int> own_ranks(ranks.size());
    std::ranges::transform(ranks, own_ranks.begin(), &RankId::value);
    CollectivesOptions link_options = options();
    const AddressExchange exchange =
        network::ExchangeFor("auto", selector_, link_options, clique, id, watch);
    std::optional<HostSearch> search(std::in_place, exchange, own_ranks);
    const absl::StatusOr<Placement> placement = search->Run();
    XL_RETURN_IF_ERROR(WithContext(placement.status(), "connecting clique ", clique.ToString()));
    if (placement->IsOneHost() && !forces_schedule_) {
      search.reset();
      return ShmCollectives::Connect(clique, ranks, id, watch);
    }
    if (placement->IsOneHost()) link_options.address.clear();
    absl::StatusOr<Communicators> communicators =
        ConnectHosts(exchange, *search, *placement, own_ranks);
    XL_RETURN_IF_ERROR(
        WithContext(communicators.status(), "connecting clique ", clique.ToString()));
    return communicators;
  }

  absl::StatusOr<Communicators> ConnectHosts(const AddressExchange& exchange,
                                             const HostSearch& search, const Placement& placement,
                                             std::span<const int> own_ranks) const {
    XL_ASSIGN_OR_RETURN(network::Links links,
                        ConnectHybridLinks(exchange, search, placement, own_ranks));
    XL_ASSIGN_OR_RETURN(
        const std::vector<schedules::Axis> measured,
        network::MeasureLinks(placement.NetworkSamples(), exchange, own_ranks, links));
    const AlgorithmSelector selector =
        selector_.On(placement.MakeTopology(), placement.MakeTopology(measured));
    return network::MakeCommunicators(exchange, own_ranks, selector, std::move(links));
  }

  const bool forces_schedule_;
  const AlgorithmSelector selector_;
};

absl::StatusOr<std::unique_ptr<Collectives>> Create(CollectivesOptions options) {
  const absl::StatusOr<shm::ShmAlgorithm> on_one_host = shm::ParseAlgorithm(options.algorithm);
  const bool is_schedule = !on_one_host.ok() || *on_one_host != shm::ShmAlgorithm::kStaged;
  absl::StatusOr<AlgorithmSelector> selector =
      AlgorithmSelector::Create(is_schedule ? options.algorithm : "", options.reproducible);
  if (!selector.ok()) return InvalidArgument(selector.status().message(), ", staged");
  XL_ASSIGN_OR_RETURN(const std::shared_ptr<shm::SharedHeap> heap, shm::SharedHeap::Create());
  return std::make_unique<AutoCollectives>(std::move(options), on_one_host, *std::move(selector),
                                           heap);
}

[[maybe_unused]] const bool kRegistered = RegisterCollectives("auto", Create).ok();

}  // namespace

}  // namespace xla_like::hierarchy
