#include "xla_like/core/os/net/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"

namespace xla_like {
namespace {

constexpr int kSecondsToSpeak = 15;

}  // namespace

void SetSocketOption(const Descriptor& socket, int level, int option, int value) {
  if (socket.get() >= 0) setsockopt(socket.get(), level, option, &value, sizeof(value));
}

Descriptor OpenStreamSocket(const SocketAddress& address) {
  Descriptor opened(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  SetSocketOption(opened, IPPROTO_TCP, TCP_NODELAY, 1);
  return opened;
}

bool ListenForSpeakers(const Descriptor& socket, const SocketAddress& address) {
  SetSocketOption(socket, IPPROTO_TCP, TCP_DEFER_ACCEPT, kSecondsToSpeak);
  return socket.get() >= 0 && bind(socket.get(), address.get(), address.size()) == 0 &&
         listen(socket.get(), SOMAXCONN) == 0;
}

bool PeerIsSameUser(int socket) {
  ucred peer = {};
  socklen_t length = sizeof(peer);
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

uint64_t DescriptorLimit() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

std::string DescriptorAdvice(absl::string_view what, int needed) {
  return absl::StrCat(what, " takes up to ", needed,
                      " descriptors a rank, and the process may have ", DescriptorLimit(),
                      " in all (ulimit -n)");
}

}  // namespace xla_like
