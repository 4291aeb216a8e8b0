#include "xla_like/runtime/distributed/doorman.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "xla_like/core/os/net/socket_address.h"
#include "xla_like/runtime/distributed/endpoint.h"

namespace xla_like::coordination {
namespace {

// A task that is dropped with them dials again.
constexpr size_t kMaxSilent = 64;
constexpr size_t kMaxUnproven = 64;

constexpr absl::string_view kHttp2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
constexpr absl::string_view kTlsHandshakeRecord = "\x16\x03";

// Zero if `descriptor` is not an open socket.
ino_t SocketInode(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

Doorman::Doorman(Descriptor listener, Protocol protocol, std::function<void(int)> admit)
    : listener_(std::move(listener)),
      protocol_(protocol),
      admit_(std::move(admit)),
      thread_([this] { Serve(); }) {}

Doorman::~Doorman() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

void Doorman::Serve() {
  // As in RunCompletions.
  pthread_setname_np(pthread_self(), "xla_like.door");
  while (true) {
    std::vector<pollfd> watched;
    watched.reserve(silent_.size() + 1);
    for (const Descriptor& caller : silent_) watched.push_back({caller.get(), POLLIN, 0});
    watched.push_back({listener_.get(), POLLIN, 0});
    poll(watched.data(), watched.size(), -1);
    if ((watched.back().revents & POLLHUP) != 0) return;
    for (size_t i = 0; i < silent_.size(); ++i) {
      if (watched[i].revents != 0) Judge(std::exchange(silent_[i], {}));
    }
    std::erase_if(silent_, [](const Descriptor& caller) { return caller.get() < 0; });
    if (watched.back().revents != 0) Accept();
  }
}

void Doorman::Accept() {
  Descriptor caller(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (caller.get() < 0) {
    if (errno != EMFILE && errno != ENFILE) return;
    return silent_.empty() ? absl::SleepFor(absl::Milliseconds(10)) : silent_.pop_front();
  }
  if (SocketAddress::OwnEndOf(caller.get()).family() == AF_UNIX && !PeerIsSameUser(caller.get())) {
    return;
  }
  if (silent_.size() == kMaxSilent) silent_.pop_front();
  silent_.push_back(std::move(caller));
}

// A task's first write holds the whole of its opening.
void Doorman::Judge(const Descriptor& caller) const {
  std::string opening(kHttp2Preface.size(), '\0');
  if (recv(caller.get(), opening.data(), opening.size(), MSG_PEEK) != opening.size()) return;
  const absl::string_view wanted =
      protocol_ == Protocol::kTls ? kTlsHandshakeRecord : kHttp2Preface;
  if (opening.compare(0, wanted.size(), wanted.data(), wanted.size()) != 0) return;
  if (const int copy = fcntl(caller.get(), F_DUPFD_CLOEXEC, 0); copy >= 0) admit_(copy);
}

void Probation::Begin(int socket) {
  const std::lock_guard lock(mutex_);
  callers_.push_back({socket, SocketInode(socket), SocketAddress::FarEndOf(socket).port()});
  for (; callers_.size() > kMaxUnproven + tasks_to_come_; callers_.pop_front()) {
    callers_.front().HangUp();
  }
}

// The host is not compared, as gRPC spells it in its own way.
void Probation::End(absl::string_view peer) {
  const absl::string_view port = peer.substr(peer.rfind(':') + 1);
  const std::lock_guard lock(mutex_);
  std::erase_if(callers_, [&](const Caller& caller) { return caller.port == port; });
  if (tasks_to_come_ > 0) --tasks_to_come_;
}

void Probation::Caller::HangUp() const {
  if (SocketInode(socket) != inode) return;
  // Unlike the original, the copy cannot become another socket after it has been checked.
  const Descriptor copy(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  if (SocketInode(copy.get()) == inode) shutdown(copy.get(), SHUT_RDWR);
}

}  // namespace xla_like::coordination
