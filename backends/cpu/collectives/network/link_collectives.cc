#include "xla_like/backends/cpu/collectives/network/link_collectives.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "xla_like/backends/cpu/collectives/available_memory.h"
#include "xla_like/backends/cpu/collectives/cpu_communicator.h"
#include "xla_like/backends/cpu/collectives/network/link_probe.h"
#include "xla_like/backends/cpu/collectives/network/listening_address.h"
#include "xla_like/backends/cpu/collectives/network/network_transport.h"
#include "xla_like/core/status.h"

namespace xla_like::network {
namespace {

class LinkCollectives final : public Collectives {
 public:
  LinkCollectives(std::string name, LinkConnector connect, CollectivesOptions options,
                  const schedules::AlgorithmSelector& selector, bool on_loopback)
      : Collectives(std::move(options)),
        name_(std::move(name)),
        connect_(connect),
        selector_(selector),
        on_loopback_(on_loopback) {}

  absl::StatusOr<Buffer> Allocate(int64_t bytes) override {
    return WithPagesReserved(Collectives::Allocate(bytes));
  }

 private:
  absl::StatusOr<Communicators> Connect(const CliqueKey& clique, std::span<const RankId> ranks,
                                        const std::string& id, ConnectWatch& watch) override {
    std::vector<int> peers(ranks.size());
    std::ranges::transform(ranks, peers.begin(), &RankId::value);
    const AddressExchange exchange =
        ExchangeFor(absl::StrCat(name_, on_loopback_ ? " on loopback" : ""), selector_, options(),
                    clique, id, watch);
    absl::StatusOr<Links> links = connect_(exchange, peers);
    const absl::StatusOr<schedules::AlgorithmSelector> selector =
        links.ok() ? SelectorFor(exchange, peers, *links) : links.status();
    XL_RETURN_IF_ERROR(
        WithContext(selector.status(), "connecting clique ", clique.ToString(), " over ", name_));
    return MakeCommunicators(exchange, peers, *selector, *std::move(links));
  }

  absl::StatusOr<schedules::AlgorithmSelector> SelectorFor(const AddressExchange& exchange,
                                                           std::span<const int> own_peers,
                                                           const Links& links) const {
    const int size = exchange.roster().size();
    schedules::Axis all = {.size = size, .link = schedules::kNetworkLink};
    // Every rank of a machine gets this number, whatever its affinity.
    if (on_loopback_) all.crowding = std::ceil(static_cast<double>(size) / get_nprocs_conf());
    const schedules::Topology nominal = schedules::Topology::Grid({all});
    if (on_loopback_ || size <= 2) return selector_.On(nominal);
    XL_ASSIGN_OR_RETURN(std::vector<schedules::Axis> measured,
                        MeasureLinks(std::array{SampleOf(size)}, exchange, own_peers, links));
    measured.front().size = size;
    return selector_.On(nominal, schedules::Topology::Grid(measured));
  }

  const std::string name_;
  const LinkConnector connect_;
  const schedules::AlgorithmSelector selector_;
  const bool on_loopback_;
};

// Nobody returns, and so may fail or leave, while another is still connecting. This caller is
// connected, so whatever ends the wait early is for its first operation to report.
void AwaitOtherCallers(const AddressExchange& exchange, std::span<const int> own_peers,
                       const Link& link) {
  const int size = exchange.roster().size();
  if (own_peers.size() == size) return;
  const AddressExchange connected = exchange.Beside("connected");
  const auto trouble = [&] { return link.failure(); };
  for (int peer : own_peers) {
    if (peer != 0) connected.Publish(peer, "").IgnoreError();
  }
  if (std::ranges::count(own_peers, 0) == 0) return connected.Fetch(0, trouble).IgnoreError();
  for (int peer = 1; peer < size && connected.Fetch(peer, trouble).ok(); ++peer) continue;
  connected.Publish(0, "").IgnoreError();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Collectives>> CreateLinkCollectives(std::string name,
                                                                   LinkConnector connect,
                                                                   CollectivesOptions options) {
  XL_ASSIGN_OR_RETURN(const SocketAddress address, ListeningAddress(options));
  XL_ASSIGN_OR_RETURN(
      const schedules::AlgorithmSelector selector,
      schedules::AlgorithmSelector::Create(options.algorithm, options.reproducible));
  return std::make_unique<LinkCollectives>(std::move(name), connect, std::move(options), selector,
                                           address.IsLoopback());
}

AddressExchange ExchangeFor(absl::string_view backend, const schedules::AlgorithmSelector& selector,
                            const CollectivesOptions& options, const CliqueKey& clique,
                            const std::string& id, ConnectWatch& watch) {
  return {options, Roster(clique), absl::StrCat(id, "/network"),
          absl::StrCat(backend, ", ", selector.ToString()), watch};
}

absl::StatusOr<Communicators> MakeCommunicators(const AddressExchange& exchange,
                                                std::span<const int> own_peers,
                                                const schedules::AlgorithmSelector& selector,
                                                Links links) {
  AwaitOtherCallers(exchange, own_peers, *links.front());
  const CliqueKey& clique = exchange.roster().clique();
  Communicators communicators;
  for (size_t i = 0; i < own_peers.size(); ++i) {
    const RankId rank(own_peers[i]);
    auto transport = MakeNetworkTransport(clique, rank, selector, std::move(links[i]));
    XL_ASSIGN_OR_RETURN(
        communicators.emplace_back(),
        MakeCpuCommunicator(clique, rank, std::move(transport), exchange.options()));
  }
  return communicators;
}

int64_t FrameBytesFor(int num_peers) {
  const int64_t share = std::bit_floor<uint64_t>((2 << 20) / std::max(1, num_peers - 1));
  const int64_t least = std::max<int64_t>(16 << 10, std::bit_ceil<uint64_t>(8 * num_peers));
  return std::max(least, std::min<int64_t>(share, 512 << 10)) + Link::kNoticeBytes;
}

}  // namespace xla_like::network
