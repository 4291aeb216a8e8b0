#include "xla_like/tests/hosts/delaying_switch.h"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <string>
#include <thread>

#include "absl/time/clock.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

// A `virtio_net_hdr` precedes each frame. It lets 64 KiB segments pass whole and unsummed.
constexpr int kOffloadHeaderBytes = 10;

struct Frame {
  absl::Time due;
  int from_port;
  std::string bytes;
};

absl::StatusOr<Descriptor> OpenAllPorts(const Descriptor& network) {
  if (setns(network.get(), CLONE_NEWNET) != 0) return ErrnoError("cannot enter the switch");
  XL_ASSIGN_OR_RETURN(
      Descriptor ports,
      Descriptor::FromCall(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, htons(ETH_P_ALL)),
                           "cannot open the switch's ports"));
  const auto set = [&](int level, int option, int value) {
    return setsockopt(ports.get(), level, option, &value, sizeof(value)) == 0;
  };
  if (!set(SOL_PACKET, PACKET_VNET_HDR, 1) || !set(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)) {
    return ErrnoError("cannot set up the switch's ports");
  }
  // Only the machine's root may force it. With a smaller buffer, bursts lose frames.
  constexpr int kBufferBytes = 128 << 20;
  if (!set(SOL_SOCKET, SO_RCVBUFFORCE, kBufferBytes)) set(SOL_SOCKET, SO_RCVBUF, kBufferBytes);
  return ports;
}

void Forward(int ports, int num_ports, const Frame& frame) {
  const auto* destination = reinterpret_cast<const uint8_t*>(&frame.bytes[kOffloadHeaderBytes]);
  const bool to_all = (destination[0] & 1) != 0;
  for (int port = 0; port < num_ports; ++port) {
    if (to_all ? port == frame.from_port : port != destination[ETH_ALEN - 1]) continue;
    const sockaddr_ll to = {.sll_family = AF_PACKET, .sll_ifindex = kFirstPortIndex + port};
    sendto(ports, frame.bytes.data(), frame.bytes.size(), 0, reinterpret_cast<const sockaddr*>(&to),
           sizeof(to));
  }
}

[[noreturn]] void Serve(int ports, int num_ports, absl::Duration delay) {
  // The delay must not grow while ranks keep the cores busy.
  const sched_param priority = {.sched_priority = 1};
  sched_setscheduler(0, SCHED_FIFO, &priority);
  prctl(PR_SET_TIMERSLACK, 1);
  std::deque<Frame> held;
  std::string buffer(1 << 17, '\0');
  while (true) {
    for (; !held.empty() && held.front().due <= absl::Now(); held.pop_front()) {
      Forward(ports, num_ports, held.front());
    }
    sockaddr_ll from = {};
    socklen_t length = sizeof(from);
    const ssize_t size = recvfrom(ports, buffer.data(), buffer.size(), MSG_DONTWAIT,
                                  reinterpret_cast<sockaddr*>(&from), &length);
    if (size >= kOffloadHeaderBytes + ETH_HLEN) {
      held.push_back(
          {absl::Now() + delay, from.sll_ifindex - kFirstPortIndex, buffer.substr(0, size)});
      continue;
    }
    pollfd readable = {.fd = ports, .events = POLLIN};
    const timespec wait = absl::ToTimespec(
        held.empty() ? absl::Hours(1)
                     : std::max(held.front().due - absl::Now(), absl::ZeroDuration()));
    ppoll(&readable, 1, &wait, nullptr);
  }
}

}  // namespace

absl::StatusOr<pid_t> StartDelayingSwitch(const Descriptor& network, int num_ports,
                                          absl::Duration delay) {
  absl::StatusOr<Descriptor> ports;
  std::thread([&] { ports = OpenAllPorts(network); }).join();
  XL_RETURN_IF_ERROR(ports.status());
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return ErrnoError("cannot start the switch");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  Serve(ports->get(), num_ports, delay);
}

}  // namespace xla_like
