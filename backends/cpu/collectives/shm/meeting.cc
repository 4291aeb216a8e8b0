#include "xla_like/backends/cpu/collectives/shm/meeting.h"

#include <array>
#include <cstring>

#include "absl/random/random.h"
#include "absl/strings/str_split.h"
#include "xla_like/backends/cpu/collectives/shm/watched_wait.h"
#include "xla_like/core/status.h"

namespace xla_like::shm {
namespace {

// Each guest says this once it has all it needs, and the leader once all have.
constexpr absl::string_view kReady = "ready";

// When a follower is about to give up, so is the leader, which knows better whose fault it is.
constexpr absl::Duration kTimeForLeadersReason = absl::Milliseconds(500);

template <typename T>
absl::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// A message without descriptors is the text of the leader's error.
template <typename T>
absl::StatusOr<T> Decode(const LocalSocket::Message& message, size_t num_descriptors) {
  if (message.descriptors.empty()) return absl::UnavailableError(message.bytes);
  if (message.bytes.size() != sizeof(T) || message.descriptors.size() != num_descriptors) {
    return absl::FailedPreconditionError("a peer runs another version of xla_like");
  }
  T value;
  std::memcpy(static_cast<void*>(&value), message.bytes.data(), sizeof(T));
  return value;
}

}  // namespace

Tuning Introduction::TuningFor(int num_ranks) const {
  const int num_cores = CPU_COUNT(&cores);
  return Tuning::For(num_ranks, num_cores, in_crowded_clique || num_ranks > num_cores);
}

Meeting::Meeting(Rendezvous& rendezvous, const CliqueKey& clique, const std::string& id,
                 const CollectivesOptions& options, ConnectWatch& watch)
    : rendezvous_(rendezvous),
      clique_(clique),
      key_(id + "/shm"),
      options_(options),
      watch_(watch),
      processes_(clique.size()) {}

absl::StatusOr<std::shared_ptr<ControlBlock>> Meeting::Lead(
    Introduction own, const std::shared_ptr<PeerProcess>& self) {
  own.secret = absl::Uniform<uint64_t>(absl::BitGen());
  XL_RETURN_IF_ERROR(Record(own, self));
  absl::StatusOr<std::shared_ptr<ControlBlock>> control = GatherAndWelcome(own.secret);
  // For those that are not guests yet, and will find the socket closed.
  if (!control.ok()) options_.store->Set(FailureKey(), control.status().message()).IgnoreError();
  for (const LocalSocket& guest : guests_) {
    guest.Send(control.ok() ? kReady : control.status().message(), {}, absl::InfinitePast())
        .IgnoreError();
  }
  return control;
}

absl::StatusOr<std::shared_ptr<ControlBlock>> Meeting::Follow(Introduction own,
                                                              const PeerProcess& self) {
  grace_ = kTimeForLeadersReason;
  absl::StatusOr<std::shared_ptr<ControlBlock>> control = Visit(own, self);
  if (!absl::IsUnavailable(control.status())) return control;
  const absl::StatusOr<std::string> reason = options_.store->Get(FailureKey(), {});
  return reason.ok() ? absl::UnavailableError(*reason) : control.status();
}

absl::StatusOr<std::shared_ptr<ControlBlock>> Meeting::Visit(Introduction own,
                                                             const PeerProcess& self) {
  const std::string leader = clique_.DescribeRank(0);
  const absl::StatusOr<std::string> invitation = watch_.Get(key_);
  XL_RETURN_IF_ERROR(WithContext(invitation.status(), "waiting for ", leader));
  const std::pair<std::string, std::string> parts = absl::StrSplit(*invitation, ' ');
  if (!absl::SimpleAtoi(parts.second, &own.secret)) {
    return InvalidArgument("the store holds no address under ", key_);
  }
  const absl::StatusOr<LocalSocket> socket = WatchedWait(
      watch_, [&](absl::Time until) { return LocalSocket::Connect(parts.first, until); });
  XL_RETURN_IF_ERROR(WithContext(socket.status(), leader, " has ended or is on another host"));
  XL_RETURN_IF_ERROR(WithContext(Introduce(*socket, own, self), "greeting ", leader));

  absl::StatusOr<LocalSocket::Message> welcome = Receive(*socket);
  XL_RETURN_IF_ERROR(WithContext(welcome.status(), "waiting for ", leader));
  XL_ASSIGN_OR_RETURN(const Tuning tuning, Decode<Tuning>(*welcome, 1));
  while (present_.count() < clique_.size()) {
    XL_RETURN_IF_ERROR(WithContext(Meet(Receive(*socket), own.secret), "hearing from ", leader));
  }
  XL_ASSIGN_OR_RETURN(
      std::shared_ptr<ControlBlock> control,
      rendezvous_.MapControlBlock(std::move(welcome->descriptors[0]), clique_.size(), tuning));
  // If the leader has given up, its reason is waiting to be read.
  Send(*socket, kReady, {}).IgnoreError();
  XL_RETURN_IF_ERROR(WithContext(AwaitReady(*socket), "hearing from ", leader));
  return control;
}

absl::StatusOr<std::shared_ptr<ControlBlock>> Meeting::GatherAndWelcome(uint64_t secret) {
  XL_RETURN_IF_ERROR(Gather(secret));
  Introduction everyone = {};
  for (const auto& [introduction, process] : attendees_) {
    CPU_OR(&everyone.cores, &everyone.cores, &introduction.cores);
    everyone.in_crowded_clique |= introduction.in_crowded_clique;
  }
  const Tuning tuning = everyone.TuningFor(clique_.size());
  XL_ASSIGN_OR_RETURN(Descriptor file, ControlBlock::CreateFile(clique_.size(), tuning));
  for (size_t i = 0; i < guests_.size(); ++i) {
    absl::Status sent = Send(guests_[i], BytesOf(tuning), std::array{file.get()});
    for (const auto& [introduction, process] : attendees_) {
      if (sent.ok()) sent = Introduce(guests_[i], introduction, *process);
    }
    XL_RETURN_IF_ERROR(WithContext(sent, "welcoming ", DescribeGuest(i)));
  }
  for (size_t i = 0; i < guests_.size(); ++i) {
    XL_RETURN_IF_ERROR(WithContext(AwaitReady(guests_[i]), "waiting for ", DescribeGuest(i)));
  }
  return rendezvous_.MapControlBlock(std::move(file), clique_.size(), tuning);
}

absl::Status Meeting::Gather(uint64_t secret) {
  XL_ASSIGN_OR_RETURN(listener_, LocalSocket::Listen());
  XL_ASSIGN_OR_RETURN(const std::string name, listener_->Name());
  XL_RETURN_IF_ERROR(options_.store->Set(key_, absl::StrCat(name, " ", secret)));
  while (present_.count() < clique_.size()) {
    absl::Status status = AwaitNews();
    const size_t known = guests_.size();
    if (status.ok()) status = HearCallers(secret);
    for (size_t i = 0; known == guests_.size() && i < known; ++i) {
      if (guests_[i].IsClosed()) return absl::UnavailableError(DescribeGuest(i) + " has left");
    }
    // Whoever keeps talking ends every wait early, and would otherwise outlast the deadline.
    if (status.ok() && known == guests_.size()) status = watch_.Check();
    XL_RETURN_IF_ERROR(WithContext(status, "waiting for ", Describe(~present_)));
  }
  callers_.clear();
  listener_ = absl::CancelledError("all have come");
  return absl::OkStatus();
}

absl::Status Meeting::AwaitNews() {
  std::vector<const LocalSocket*> sockets = {&*listener_};
  for (const LocalSocket& caller : callers_) sockets.push_back(&caller);
  for (const LocalSocket& guest : guests_) sockets.push_back(&guest);
  return WatchedWait(watch_,
                     [&](absl::Time until) { return LocalSocket::AwaitAny(sockets, until); });
}

// A caller that hangs up, stays silent or is of another job holds nobody up.
absl::Status Meeting::HearCallers(uint64_t secret) {
  absl::StatusOr<LocalSocket> newcomer = listener_->Accept(absl::InfinitePast());
  if (!absl::IsDeadlineExceeded(newcomer.status())) {
    XL_ASSIGN_OR_RETURN(LocalSocket accepted, std::move(newcomer));
    callers_.push_back(std::move(accepted));
  }
  for (auto caller = callers_.begin(); caller != callers_.end();) {
    const absl::Status met = Meet(caller->Receive(absl::InfinitePast()), secret);
    if (absl::IsDeadlineExceeded(met)) {
      ++caller;
      continue;
    }
    const bool stray = absl::IsUnavailable(met) || absl::IsUnauthenticated(met);
    if (!stray) guests_.push_back(std::move(*caller));
    caller = callers_.erase(caller);
    if (!stray) XL_RETURN_IF_ERROR(met);
  }
  return absl::OkStatus();
}

absl::Status Meeting::Send(const LocalSocket& socket, absl::string_view bytes,
                           std::span<const int> descriptors) {
  return WatchedWait(
      watch_, [&](absl::Time until) { return socket.Send(bytes, descriptors, until); }, grace_);
}

absl::StatusOr<LocalSocket::Message> Meeting::Receive(const LocalSocket& socket) {
  return WatchedWait(
      watch_, [&](absl::Time until) { return socket.Receive(until); }, grace_);
}

absl::Status Meeting::AwaitReady(const LocalSocket& socket) {
  XL_ASSIGN_OR_RETURN(const LocalSocket::Message message, Receive(socket));
  return message.bytes == kReady ? absl::OkStatus() : absl::UnavailableError(message.bytes);
}

absl::Status Meeting::Introduce(const LocalSocket& socket, const Introduction& introduction,
                                const PeerProcess& process) {
  const int descriptors[] = {process.heap().get(), process.pidfd().get()};
  return Send(socket, BytesOf(introduction), descriptors);
}

absl::Status Meeting::Meet(absl::StatusOr<LocalSocket::Message> message, uint64_t secret) {
  XL_RETURN_IF_ERROR(message.status());
  XL_ASSIGN_OR_RETURN(const Introduction introduction, Decode<Introduction>(*message, 2));
  if (introduction.secret != secret) return absl::UnauthenticatedError("it is of another job");
  XL_ASSIGN_OR_RETURN(
      const std::shared_ptr<PeerProcess> process,
      rendezvous_.Adopt(std::move(message->descriptors[0]), std::move(message->descriptors[1])));
  return Record(introduction, process);
}

absl::Status Meeting::Record(const Introduction& introduction,
                             const std::shared_ptr<PeerProcess>& process) {
  if ((introduction.ranks >> clique_.size()).any()) {
    return InvalidArgument("a caller claims a rank that clique ", clique_.ToString(), " lacks");
  }
  if ((present_ & introduction.ranks).any()) {
    return InvalidArgument("two callers claim ", Describe(present_ & introduction.ranks));
  }
  if (!attendees_.empty() && introduction.algorithm != attendees_[0].introduction.algorithm) {
    return InvalidArgument(Describe(introduction.ranks), " and ", clique_.DescribeRank(0),
                           " were given different algorithms");
  }
  present_ |= introduction.ranks;
  for (int rank = 0; rank < clique_.size(); ++rank) {
    if (introduction.ranks[rank]) processes_[rank] = process;
  }
  attendees_.push_back({introduction, process});
  return absl::OkStatus();
}

std::string Meeting::Describe(const RankSet& ranks) const {
  std::vector<int> numbers;
  for (int rank = 0; rank < clique_.size(); ++rank) {
    if (ranks[rank]) numbers.push_back(rank);
  }
  return clique_.DescribeRanks(numbers);
}

std::string Meeting::DescribeGuest(size_t guest) const {
  return Describe(attendees_[guest + 1].introduction.ranks);
}

}  // namespace xla_like::shm
