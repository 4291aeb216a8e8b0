// An Ethernet switch that holds each frame back, as not every kernel has netem.

#ifndef XLA_LIKE_TESTS_HOSTS_DELAYING_SWITCH_H_
#define XLA_LIKE_TESTS_HOSTS_DELAYING_SWITCH_H_

#include <sys/types.h>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "xla_like/core/os/descriptor.h"

namespace xla_like {

// Port I has the interface index kFirstPortIndex + I, and leads to the Ethernet address that ends
// in the byte I.
inline constexpr int kFirstPortIndex = 100;

// Returns the process that serves the ports in `network`. It dies with the calling thread.
absl::StatusOr<pid_t> StartDelayingSwitch(const Descriptor& network, int num_ports,
                                          absl::Duration delay);

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_HOSTS_DELAYING_SWITCH_H_
