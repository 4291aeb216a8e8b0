// Hosts for tests and benchmarks: network namespaces, each with a cable to one switch.

#ifndef XLA_LIKE_TESTS_HOSTS_HOSTS_H_
#define XLA_LIKE_TESTS_HOSTS_HOSTS_H_

#include <unistd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "xla_like/core/collectives.h"
#include "xla_like/core/os/descriptor.h"

namespace xla_like {

struct HostsOptions {
  int count = 2;
  // One way, from any host to any other.
  absl::Duration delay = absl::ZeroDuration();
  // What each host can send. 0: no limit.
  int64_t megabits_per_second = 0;
};

// The namespaces have no names and last only while a descriptor or a process holds them, so nothing
// is left after a kill, and the machine's own network is untouched. A forked child may use its
// copy.
class Hosts {
 public:
  static constexpr int kMaxCount = 250;
  // Each host has this interface, and loopback.
  static constexpr char kInterface[] = "eth0";
  static constexpr char kToken[] = "the test hosts' token";

  // PermissionDenied without the right to create network namespaces.
  static absl::StatusOr<std::unique_ptr<Hosts>> Create(const HostsOptions& options);
  ~Hosts();

  int count() const { return static_cast<int>(hosts_.size()); }
  static std::string Ipv4(int host);  // "10.77.0.1" for host 0.
  static std::string Ipv6(int host);  // "fd77::1" for host 0.
  // For `nsenter --net=PATH`.
  std::string NamespacePath(int host) const;

  // Moves the calling thread to `host` for good, with whatever it starts later.
  absl::Status Enter(int host) const;
  // Enter, and the address and token that a backend needs there.
  absl::Status Place(int host, CollectivesOptions& options) const;
  // Runs `body` on a thread on `host`, and waits. Its sockets and processes stay there.
  absl::Status Visit(int host, const std::function<absl::Status()>& body) const;
  // Runs lines of `ip -batch` on `host`.
  absl::Status Configure(int host, const std::string& commands) const;

  // Pulls the cable: packets vanish both ways, and no connection is reset.
  absl::Status CutOff(int host) const;
  absl::Status Reconnect(int host) const;

  // What the host has put on its cable so far, with headers.
  absl::StatusOr<int64_t> BytesSent(int host) const;

 private:
  Hosts() = default;
  absl::Status Wire(const HostsOptions& options);

  const pid_t creator_ = getpid();
  Descriptor switch_;
  std::vector<Descriptor> hosts_;
  pid_t delaying_switch_ = 0;
};

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_HOSTS_HOSTS_H_
