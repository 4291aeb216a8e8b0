#include "xla_like/backends/cpu/collectives/network/link_collectives.h"

#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "xla_like/backends/cpu/collectives/cpu_communicator.h"
#include "xla_like/backends/cpu/collectives/network/network_transport.h"
#include "xla_like/backends/cpu/collectives/network/socket_address.h"
#include "xla_like/core/status.h"

namespace xla_like::network {
namespace {

class LinkCollectives final : public Collectives {
 public:
  LinkCollectives(std::string name, LinkConnector connect, CollectivesOptions options,
                  const schedules::AlgorithmSelector& selector)
      : Collectives(std::move(options)),
        name_(std::move(name)),
        connect_(connect),
        selector_(selector) {}

 private:
  absl::StatusOr<Communicators> Connect(const CliqueKey& clique, std::span<const RankId> ranks,
                                        const std::string& id, ConnectWatch& watch) override {
    std::vector<int> peers(ranks.size());
    std::ranges::transform(ranks, peers.begin(), &RankId::value);
    const AddressExchange exchange(options(), Roster(clique), absl::StrCat(id, "/network"),
                                   absl::StrCat(name_, ", ", selector_.ToString()), watch);
    absl::StatusOr<Links> links = connect_(exchange, peers);
    XL_RETURN_IF_ERROR(
        WithContext(links.status(), "connecting clique ", clique.ToString(), " over ", name_));
    Communicators communicators;
    for (size_t i = 0; i < ranks.size(); ++i) {
      auto transport = MakeNetworkTransport(clique, ranks[i], selector_, std::move((*links)[i]));
      XL_ASSIGN_OR_RETURN(communicators.emplace_back(),
                          MakeCpuCommunicator(clique, ranks[i], std::move(transport), options()));
    }
    return communicators;
  }

  const std::string name_;
  const LinkConnector connect_;
  const schedules::AlgorithmSelector selector_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Collectives>> CreateLinkCollectives(std::string name,
                                                                   LinkConnector connect,
                                                                   CollectivesOptions options) {
  XL_RETURN_IF_ERROR(SocketAddress::ForListening(options).status());
  XL_ASSIGN_OR_RETURN(
      const schedules::AlgorithmSelector selector,
      schedules::AlgorithmSelector::Create(options.algorithm, options.reproducible));
  return std::make_unique<LinkCollectives>(std::move(name), connect, std::move(options), selector);
}

int64_t FrameBytesFor(int num_peers) {
  const int64_t share = std::bit_floor<uint64_t>((2 << 20) / std::max(1, num_peers - 1));
  const int64_t least = std::max<int64_t>(16 << 10, std::bit_ceil<uint64_t>(8 * num_peers));
  return std::max(least, std::min<int64_t>(share, 512 << 10)) + Link::kNoticeBytes;
}

std::string DescriptorAdvice(absl::string_view what, int needed) {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return absl::StrCat(what, " takes up to ", needed,
                      " descriptors a rank, and the process may have ", limit.rlim_cur,
                      " in all (ulimit -n)");
}

}  // namespace xla_like::network
