// Makes and takes calls, and lets through only those whose two ends know the job's token.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_SWITCHBOARD_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_SWITCHBOARD_H_

#include <poll.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/core/os/descriptor.h"
#include "xla_like/core/os/net/socket_address.h"

namespace xla_like::tcp {

// What a peer needs in order to call a rank.
struct Endpoint {
  static absl::StatusOr<Endpoint> Parse(absl::string_view text);
  // One line.
  std::string ToString() const;

  SocketAddress address;
  // Random, and part of every proof, so that a proof is good for this listener alone.
  std::string secret;
};

// The caller greets, and the listener sends a random challenge. The caller replies with its number,
// a challenge of its own and an HMAC of all three, and the listener with a verdict and its own
// HMAC. Only a caller that greets keeps a descriptor. Nothing waits, and nothing is thread-safe.
class Switchboard {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual bool NeedsConnection(int peer) const = 0;
    virtual void OnConnected(int peer, Descriptor socket) = 0;
    // A call to `peer` has ended in that `error`, an errno, or in kWrongToken.
    virtual void OnCallFailed(int peer, int error) = 0;
    virtual void OnOutOfResources(const absl::Status& error) = 0;
  };
  static constexpr int kWrongToken = -1;

  static absl::StatusOr<Switchboard> Listen(const SocketAddress& address, std::string token,
                                            int self, int num_peers);

  const Endpoint& endpoint() const { return endpoint_; }

  // Does nothing if a call to `peer` is under way. When two ranks call each other at once, the
  // higher one's call stands.
  void Dial(int peer, const Endpoint& endpoint, Owner& owner);

  // Serve takes the entries that Watch has appended, with no other call in between.
  void Watch(std::vector<pollfd>& watched) const;
  void Serve(const pollfd* watched, Owner& owner);
  // Whether `peer` may count on a connection that this end has yet to hear of.
  bool AwaitsVerdict(int peer) const;
  // Hangs up on other calls that have taken too long. Call it a few times a second.
  void Tick();

 private:
  using Clock = std::chrono::steady_clock;
  using Token = std::array<char, 32>;

  // The one form of all four messages.
  struct Message {
    uint32_t protocol = 0;
    int32_t value = 0;  // The caller's number, or the verdict.
    Token challenge = {};
    Token proof = {};
  };

  struct Call {
    enum class Awaits : uint8_t { kConnection, kChallenge, kReply, kVerdict };

    Descriptor socket;
    Awaits awaits;
    int peer = -1;       // Of an outgoing call.
    std::string secret;  // The listener's.
    Clock::time_point start = Clock::now();
    Token listener_challenge = {};
    Token caller_challenge = {};
    Message incoming;
    size_t arrived = 0;
  };

  Switchboard() = default;

  void AcceptCalls(Owner& owner);
  // Each of these returns whether the call goes on.
  bool Continue(Call& call, Owner& owner);
  static bool Greet(Call& call, Owner& owner);
  static bool Challenge(Call& call);
  bool Reply(Call& call) const;
  bool Judge(Call& call, Owner& owner);
  bool HearVerdict(Call& call, Owner& owner) const;

  Token Proof(const Call& call, int32_t caller, int32_t verdict) const;
  bool IsCalling(int peer) const;

  Descriptor listener_;
  Endpoint endpoint_;
  std::string token_;
  int self_ = 0;
  int num_peers_ = 0;
  bool accepting_ = true;
  std::list<Call> calls_;  // Oldest first.
};

}  // namespace xla_like::tcp

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_TCP_SWITCHBOARD_H_
