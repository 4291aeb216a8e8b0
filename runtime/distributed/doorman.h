// Accepts the coordinator's connections, and keeps stray ones away from gRPC.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_DOORMAN_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_DOORMAN_H_

#include <deque>
#include <functional>
#include <thread>

#include "xla_like/core/os/descriptor.h"

namespace xla_like::coordination {

// gRPC would let silent connections use up the process's descriptors, and then stop listening.
class Doorman {
 public:
  // What a caller must begin with.
  enum class Protocol : bool { kHttp2, kTls };

  // `admit` runs on the doorman's thread, and owns the socket that it is given.
  Doorman(Descriptor listener, Protocol protocol, std::function<void(int socket)> admit);
  ~Doorman();

 private:
  void Serve();
  void Accept();
  void Judge(const Descriptor& caller) const;

  const Descriptor listener_;
  const Protocol protocol_;
  const std::function<void(int)> admit_;
  std::deque<Descriptor> silent_;  // The oldest first.
  std::thread thread_;
};

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_DOORMAN_H_
