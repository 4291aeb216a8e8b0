// The "gloo" backend. Ranks connect their watchers, which checks the token, and then Gloo's pairs.

#include <functional>
#include <iterator>

#include "absl/strings/str_split.h"
#include "xla_like/backends/cpu/collectives/gloo/gloo_link.h"
#include "xla_like/backends/cpu/collectives/network/link_collectives.h"
#include "xla_like/backends/cpu/collectives/network/listening_address.h"
#include "xla_like/backends/cpu/collectives/tcp/connect.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"

namespace xla_like::network {
namespace {

using GlooLinks = std::vector<std::unique_ptr<GlooLink>>;

// Gloo's ports trust their first caller, so they open only once all the ranks are there.
absl::Status ConnectWatchers(const AddressExchange& exchange, std::span<const int> ranks,
                             GlooLinks& links) {
  std::vector<tcp::LinkOptions> options;
  for (int rank : ranks) {
    links.push_back(std::make_unique<GlooLink>(exchange.roster().clique(), rank));
    options.push_back(links.back()->WatcherOptions());
  }
  XL_ASSIGN_OR_RETURN(tcp::TcpLinks watchers, tcp::ConnectLinks(exchange, ranks, options));
  for (size_t i = 0; i < ranks.size(); ++i) links[i]->SetWatcher(std::move(watchers[i]));
  return absl::OkStatus();
}

// A rank publishes a line for each peer.
absl::Status ConnectPairs(const AddressExchange& exchange, std::span<const int> ranks,
                          const GlooLinks& links) {
  const int num_ranks = exchange.roster().size();
  XL_ASSIGN_OR_RETURN(const SocketAddress address, ListeningAddress(exchange.options()));
  for (size_t i = 0; i < ranks.size(); ++i) {
    XL_RETURN_IF_ERROR(links[i]->Listen(address));
    std::string lines;
    for (int peer = 0; peer < num_ranks; ++peer) {
      absl::StrAppend(&lines, links[i]->AddressFor(peer), "\n");
    }
    XL_RETURN_IF_ERROR(exchange.Publish(ranks[i], lines));
  }
  std::vector<std::vector<std::string>> addresses(ranks.size());
  for (int peer = 0; peer < num_ranks; ++peer) {
    XL_ASSIGN_OR_RETURN(const std::string entry,
                        exchange.Fetch(peer, [&] { return links.front()->failure(); }));
    std::vector<absl::string_view> lines = absl::StrSplit(entry, '\n');
    lines.resize(num_ranks);
    for (size_t i = 0; i < ranks.size(); ++i) addresses[i].emplace_back(lines[ranks[i]]);
  }
  for (size_t i = 0; i < ranks.size(); ++i) {
    XL_RETURN_IF_ERROR(links[i]->StartConnecting(std::move(addresses[i])));
  }
  for (const auto& link : links) XL_RETURN_IF_ERROR(link->AwaitConnected(exchange.watch()));
  return absl::OkStatus();
}

absl::StatusOr<Links> Connect(const AddressExchange& exchange, std::span<const int> ranks) {
  if (exchange.roster().size() > GlooLink::kMaxRanks) {
    return InvalidArgument("a Gloo clique can have ", GlooLink::kMaxRanks, " ranks, not ",
                           exchange.roster().size());
  }
  GlooLinks links;
  XL_RETURN_IF_ERROR(ConnectWatchers(exchange, ranks, links));
  if (absl::Status status = ConnectPairs(exchange.Beside("pairs"), ranks, links); !status.ok()) {
    status = exchange.GiveUp(status);
    for (const auto& link : links) link->Fail(absl::AbortedError(status.message()));
    return status;
  }
  return Links(std::move_iterator(links.begin()), std::move_iterator(links.end()));
}

[[maybe_unused]] const bool kRegistered =
    RegisterCollectives("gloo", std::bind_front(CreateLinkCollectives, "gloo", Connect)).ok();

}  // namespace
}  // namespace xla_like::network
