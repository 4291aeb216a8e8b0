#include "xla_like/backends/cpu/collectives/tcp/connect.h"

#include <string>

#include "xla_like/core/status.h"

namespace xla_like::tcp {
namespace {

absl::Status Connect(const network::AddressExchange& exchange, std::span<const int> own_peers,
                     std::span<const LinkOptions> link_options, TcpLinks& links) {
  for (size_t i = 0; i < own_peers.size(); ++i) {
    XL_ASSIGN_OR_RETURN(auto link,
                        TcpLink::Open(exchange.options(), exchange.roster(), own_peers[i],
                                      link_options.empty() ? LinkOptions() : link_options[i]));
    links.push_back(std::move(link));
    XL_RETURN_IF_ERROR(exchange.Publish(own_peers[i], links.back()->address()));
  }
  const auto trouble = [&] {
    absl::Status first;
    for (const auto& link : links) first.Update(link->failure());
    return first;
  };
  for (int peer = 0; peer < exchange.roster().size(); ++peer) {
    XL_ASSIGN_OR_RETURN(const std::string address, exchange.Fetch(peer, trouble));
    for (const auto& link : links) XL_RETURN_IF_ERROR(link->Meet(peer, address));
  }
  for (const auto& link : links) XL_RETURN_IF_ERROR(link->AwaitNeighbours(exchange.watch()));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TcpLinks> ConnectLinks(const network::AddressExchange& exchange,
                                      std::span<const int> own_peers,
                                      std::span<const LinkOptions> link_options) {
  TcpLinks links;
  const absl::Status status = Connect(exchange, own_peers, link_options, links);
  if (status.ok()) return links;
  const absl::Status cause = exchange.GiveUp(status);
  for (const auto& link : links) link->Fail(absl::AbortedError(cause.message()));
  return cause;
}

}  // namespace xla_like::tcp
