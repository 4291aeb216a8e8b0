// The "tcp" backend.

#include <functional>
#include <iterator>

#include "xla_like/backends/cpu/collectives/network/link_collectives.h"
#include "xla_like/backends/cpu/collectives/tcp/connect.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"

namespace xla_like::tcp {
namespace {

absl::StatusOr<network::Links> Connect(const network::AddressExchange& exchange,
                                       std::span<const int> own_peers) {
  XL_ASSIGN_OR_RETURN(TcpLinks links, ConnectLinks(exchange, own_peers));
  return network::Links(std::move_iterator(links.begin()), std::move_iterator(links.end()));
}

[[maybe_unused]] const bool kRegistered =
    RegisterCollectives("tcp", std::bind_front(network::CreateLinkCollectives, "tcp", Connect))
        .ok();

}  // namespace
}  // namespace xla_like::tcp
