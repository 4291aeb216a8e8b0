#include "xla_like/backends/cpu/collectives/tcp/switchboard.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "xla_like/backends/cpu/collectives/network/socket_options.h"
#include "xla_like/core/os/net/sockets.h"
#include "xla_like/core/os/net/token_proof.h"
#include "xla_like/core/os/random_bytes.h"
#include "xla_like/core/status.h"

namespace xla_like::tcp {
namespace {

// Differs between versions of the wire format, and between byte orders.
constexpr uint32_t kProtocol = 0x786c'7401;

enum Verdict : int32_t { kNone, kAccepted, kNotNeeded, kRefused };

// A peer that is hung up on calls again.
constexpr std::chrono::seconds kLongestCall{4};
// How many incoming calls may be under way beyond one for each peer.
constexpr int kMostStrangers = 32;

// Accepted sockets inherit the listener's options.
absl::StatusOr<Descriptor> OpenUnpacedSocket(const SocketAddress& address) {
  Descriptor socket = OpenStreamSocket(address);
  if (socket.get() < 0) return ErrnoError("cannot open a socket");
  network::AvoidPacing(socket.get());
  return socket;
}

bool Draw(std::span<char> challenge) {
  const absl::StatusOr<std::string> bytes = RandomBytes(challenge.size());
  return bytes.ok() && bytes->copy(challenge.data(), challenge.size()) != 0;
}

// A new socket has room for it.
template <typename Message>
bool Say(const Descriptor& socket, const Message& message) {
  return send(socket.get(), &message, sizeof(message), MSG_NOSIGNAL) == sizeof(message);
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::Parse(absl::string_view text) {
  const std::vector<std::string> words = absl::StrSplit(text, ' ');
  if (words.size() != 3) return InvalidArgument("its address is malformed");
  XL_ASSIGN_OR_RETURN(const SocketAddress address, SocketAddress::Parse(words[0], words[1]));
  return Endpoint{address, words[2]};
}

std::string Endpoint::ToString() const {
  return absl::StrCat(address.host(), " ", address.port(), " ", secret);
}

absl::StatusOr<Switchboard> Switchboard::Listen(const SocketAddress& address, std::string token,
                                                int self, int num_peers) {
  Switchboard board;
  XL_ASSIGN_OR_RETURN(board.listener_, OpenUnpacedSocket(address));
  if (!ListenForSpeakers(board.listener_, address)) {
    const int error = errno;
    return absl::ErrnoToStatus(error, absl::StrCat("cannot listen at ", address.host()));
  }
  XL_ASSIGN_OR_RETURN(const std::string secret, RandomBytes());
  board.endpoint_ = {SocketAddress::OwnEndOf(board.listener_.get()),
                     absl::BytesToHexString(secret)};
  board.token_ = std::move(token);
  board.self_ = self;
  board.num_peers_ = num_peers;
  return board;
}

bool Switchboard::IsCalling(int peer) const {
  return std::ranges::find(calls_, peer, &Call::peer) != calls_.end();
}

void Switchboard::Dial(int peer, const Endpoint& endpoint, Owner& owner) {
  if (IsCalling(peer)) return;
  absl::StatusOr<Descriptor> socket = OpenUnpacedSocket(endpoint.address);
  if (!socket.ok()) return owner.OnOutOfResources(socket.status());
  if (connect(socket->get(), endpoint.address.get(), endpoint.address.size()) != 0 &&
      errno != EINPROGRESS) {
    return owner.OnCallFailed(peer, errno);
  }
  calls_.push_back({*std::move(socket), Call::Awaits::kConnection, peer, endpoint.secret});
}

void Switchboard::Watch(std::vector<pollfd>& watched) const {
  watched.push_back({accepting_ ? listener_.get() : -1, POLLIN});
  for (const Call& call : calls_) {
    watched.emplace_back(call.socket.get(),
                         call.awaits == Call::Awaits::kConnection ? POLLOUT : POLLIN);
  }
}

void Switchboard::Serve(const pollfd* watched, Owner& owner) {
  const bool called = (watched++)->revents != 0;
  for (auto call = calls_.begin(); call != calls_.end(); ++watched) {
    const bool goes_on = watched->revents == 0 || Continue(*call, owner);
    call = goes_on ? std::next(call) : calls_.erase(call);
  }
  if (called) AcceptCalls(owner);
}

void Switchboard::Tick() {
  accepting_ = true;
  calls_.remove_if([now = Clock::now()](const Call& call) {
    return call.awaits != Call::Awaits::kVerdict && now - call.start > kLongestCall;
  });
}

bool Switchboard::AwaitsVerdict(int peer) const {
  const auto call = std::ranges::find(calls_, peer, &Call::peer);
  return call != calls_.end() && call->awaits == Call::Awaits::kVerdict;
}

// A few at a time, so that a flood of strangers cannot push out a peer that is about to reply.
void Switchboard::AcceptCalls(Owner& owner) {
  for (int i = 0; i < kMostStrangers / 4; ++i) {
    const int socket = accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    const int error = errno;
    const auto oldest_incoming = std::ranges::find(calls_, -1, &Call::peer);
    if (socket < 0) {
      if (error != EMFILE && error != ENFILE && error != ENOBUFS && error != ENOMEM) return;
      // The kernel says so even if nobody else is calling, and strangers may hold the descriptors.
      accepting_ = false;
      if (i > 0 || oldest_incoming != calls_.end()) return;
      return owner.OnOutOfResources(absl::ErrnoToStatus(error, "cannot accept a connection"));
    }
    Call call = {Descriptor(socket), Call::Awaits::kReply, -1, endpoint_.secret};
    if (!Challenge(call)) continue;
    if (std::ranges::count(calls_, -1, &Call::peer) >= num_peers_ + kMostStrangers) {
      calls_.erase(oldest_incoming);
    }
    calls_.push_back(std::move(call));
  }
}

bool Switchboard::Continue(Call& call, Owner& owner) {
  if (call.awaits == Call::Awaits::kConnection) return Greet(call, owner);
  const ssize_t got =
      recv(call.socket.get(), reinterpret_cast<char*>(&call.incoming) + call.arrived,
           sizeof(Message) - call.arrived, 0);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return true;
  if (got <= 0) {
    if (call.peer >= 0) owner.OnCallFailed(call.peer, got == 0 ? ECONNRESET : errno);
    return false;
  }
  call.arrived = (call.arrived + got) % sizeof(Message);
  if (call.arrived != 0) return true;
  if (call.incoming.protocol != kProtocol) {
    if (call.peer >= 0) owner.OnCallFailed(call.peer, EPROTO);
    return false;
  }
  if (call.awaits == Call::Awaits::kChallenge)
    return owner.NeedsConnection(call.peer) && Reply(call);
  return call.awaits == Call::Awaits::kReply ? Judge(call, owner) : HearVerdict(call, owner);
}

bool Switchboard::Greet(Call& call, Owner& owner) {
  call.awaits = Call::Awaits::kChallenge;
  if (Say(call.socket, Message{kProtocol})) return true;
  owner.OnCallFailed(call.peer, errno);
  return false;
}

// A caller of another version is answered too, and so learns why it is dropped.
bool Switchboard::Challenge(Call& call) {
  Message greeting;
  return recv(call.socket.get(), &greeting, sizeof(greeting), 0) == sizeof(greeting) &&
         Draw(call.listener_challenge) &&
         Say(call.socket, Message{kProtocol, kNone, call.listener_challenge}) &&
         greeting.protocol == kProtocol;
}

bool Switchboard::Reply(Call& call) const {
  call.listener_challenge = call.incoming.challenge;
  call.awaits = Call::Awaits::kVerdict;
  return Draw(call.caller_challenge) &&
         Say(call.socket,
             Message{kProtocol, self_, call.caller_challenge, Proof(call, self_, kNone)});
}

bool Switchboard::Judge(Call& call, Owner& owner) {
  const int caller = call.incoming.value;
  call.caller_challenge = call.incoming.challenge;
  if (!SameProof(call.incoming.proof, Proof(call, caller, kNone)) || caller < 0 ||
      caller >= num_peers_) {
    Say(call.socket, Message{kProtocol, kRefused});
    return false;
  }
  const bool needed = owner.NeedsConnection(caller) && !(self_ > caller && IsCalling(caller));
  const Verdict verdict = needed ? kAccepted : kNotNeeded;
  if (Say(call.socket, Message{kProtocol, verdict, {}, Proof(call, caller, verdict)}) && needed) {
    owner.OnConnected(caller, std::move(call.socket));
  }
  return false;
}

bool Switchboard::HearVerdict(Call& call, Owner& owner) const {
  const int32_t verdict = call.incoming.value;
  if (verdict == kNone || !SameProof(call.incoming.proof, Proof(call, self_, verdict))) {
    owner.OnCallFailed(call.peer, kWrongToken);
  } else if (verdict == kAccepted) {
    owner.OnConnected(call.peer, std::move(call.socket));
  }
  return false;
}

Switchboard::Token Switchboard::Proof(const Call& call, int32_t caller, int32_t verdict) const {
  return ProofOver(absl::StrCat(absl::string_view(call.listener_challenge.data(), sizeof(Token)),
                                absl::string_view(call.caller_challenge.data(), sizeof(Token)),
                                caller, " ", verdict, " ", call.secret),
                   token_);
}

}  // namespace xla_like::tcp
