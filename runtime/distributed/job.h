// What the processes of one job must agree on in order to meet.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_H_

#include <string>

#include "absl/time/time.h"

namespace xla_like {

// The value of XLA_LIKE_TOKEN, or empty.
std::string JobTokenFromEnvironment();

struct JobOptions {
  // The coordinator's "HOST:PORT" or "[IPV6]:PORT". With port 0, the coordinator picks a free one.
  std::string address = "127.0.0.1:0";
  int num_tasks = 1;
  // Describes the program and the settings. A task whose text differs from the coordinator's is
  // refused, with a message that shows both.
  std::string fingerprint;
  // A secret that the tasks share. Any address beyond loopback needs one.
  std::string token = JobTokenFromEnvironment();
  // For joining, and for every request that does not give its own.
  absl::Duration timeout = absl::Minutes(5);
};

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_JOB_H_
