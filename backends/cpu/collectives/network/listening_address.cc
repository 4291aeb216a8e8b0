#include "xla_like/backends/cpu/collectives/network/listening_address.h"

#include "xla_like/core/status.h"

namespace xla_like::network {

absl::StatusOr<SocketAddress> ListeningAddress(const CollectivesOptions& options) {
  XL_ASSIGN_OR_RETURN(
      SocketAddress address,
      SocketAddress::Parse(options.address.empty() ? "127.0.0.1" : options.address));
  if (address.host() == "0.0.0.0" || address.host() == "::") {
    return InvalidArgument("peers cannot connect to ", options.address,
                           "; give the address of one interface");
  }
  if (!address.IsLoopback() && options.token.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("listening at ", options.address,
                     ", beyond loopback, needs a job token (CollectivesOptions::token, or "
                     "XLA_LIKE_TOKEN for the command)"));
  }
  return address;
}

}  // namespace xla_like::network
