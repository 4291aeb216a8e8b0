// Addresses and stray callers for tests.

#ifndef XLA_LIKE_CORE_OS_NET_TEST_SUPPORT_H_
#define XLA_LIKE_CORE_OS_NET_TEST_SUPPORT_H_

#include <fcntl.h>
#include <sys/socket.h>

#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "xla_like/core/os/descriptor.h"
#include "xla_like/core/os/net/socket_address.h"

namespace xla_like {

// One of millions in 127.0.0.0/8. Tests that run side by side take ports of 127.0.0.1 all the time,
// but a port of this address stays free while it is not in use.
inline std::string PrivateLoopbackHost() {
  std::random_device random;
  return absl::StrCat("127.", 1 + random() % 254, ".", random() % 256, ".", 1 + random() % 254);
}

// "HOST:PORT" at which nobody listens, nor will by accident.
inline std::string FreeAddress() {
  const SocketAddress address = SocketAddress::Parse(PrivateLoopbackHost()).value();
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(probe.get(), address.get(), address.size()) != 0) return "no free port";
  return JoinHostAndPort(address.host(), SocketAddress::OwnEndOf(probe.get()).port());
}

// Of the first 1,024.
inline int DescriptorsInUse() {
  int count = 0;
  for (int descriptor = 0; descriptor < 1024; ++descriptor)
    count += fcntl(descriptor, F_GETFD) >= 0;
  return count;
}

// A connection that has sent `opening`. Negative if it was refused.
inline Descriptor CallAsStranger(const SocketAddress& address, const std::string& opening) {
  Descriptor caller(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(caller.get(), address.get(), address.size()) != 0) return {};
  send(caller.get(), opening.data(), opening.size(), MSG_NOSIGNAL);
  return caller;
}

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OS_NET_TEST_SUPPORT_H_
