#include "xla_like/backends/cpu/collectives/shm/rendezvous.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bitset>
#include <cerrno>
#include <cstring>

#include "absl/random/random.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "xla_like/backends/cpu/collectives/shm/local_socket.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/status.h"

namespace xla_like::shm {
namespace {

using RankSet = std::bitset<kMaxRanksOnHost>;

// A process and the ranks that it asked for. Sent with the descriptors of its heap and pid.
struct Introduction {
  uint64_t secret;  // From the store: a socket's name may be reused by another job.
  uint64_t algorithm;
  RankSet ranks;
  cpu_set_t cores;
  bool in_crowded_clique;
};

// Each guest says this once it has all it needs, and the leader once all have.
constexpr absl::string_view kReady = "ready";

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

cpu_set_t AllowedCores() {
  cpu_set_t cores = {};
  for (int cpu : AllowedCpus()) CPU_SET(cpu, &cores);
  return cores;
}

Tuning TuningFor(int num_ranks, const Introduction& everyone) {
  const int cores = CPU_COUNT(&everyone.cores);
  return Tuning::For(num_ranks, cores, everyone.in_crowded_clique || num_ranks > cores);
}

// One caller's part in connecting one clique.
class Meeting {
 public:
  Meeting(Rendezvous& rendezvous, const CliqueKey& clique, const std::string& id,
          const CollectivesOptions& options, ConnectWatch& watch)
      : rendezvous_(rendezvous),
        clique_(clique),
        key_("shm/" + id),
        options_(options),
        watch_(watch),
        processes_(clique.size()) {}

  absl::StatusOr<std::shared_ptr<ControlBlock>> Lead(Introduction own,
                                                     const std::shared_ptr<PeerProcess>& self) {
    leads_ = true;
    own.secret = absl::Uniform<uint64_t>(absl::BitGen());
    XL_RETURN_IF_ERROR(Record(own, self));
    absl::StatusOr<std::shared_ptr<ControlBlock>> control = GatherAndWelcome(own.secret);
    for (const LocalSocket& guest : guests_) {
      guest.Send(control.ok() ? kReady : control.status().message(), {}, absl::InfinitePast())
          .IgnoreError();
    }
    return control;
  }

  absl::StatusOr<std::shared_ptr<ControlBlock>> Follow(Introduction own, const PeerProcess& self) {
    const std::string leader = clique_.DescribeRank(0);
    const absl::StatusOr<std::string> invitation = watch_.Get(key_);
    XL_RETURN_IF_ERROR(WithContext(invitation.status(), "waiting for ", leader));
    const std::pair<std::string, std::string> parts = absl::StrSplit(*invitation, ' ');
    if (!absl::SimpleAtoi(parts.second, &own.secret)) {
      return InvalidArgument("the store holds no address under ", key_);
    }
    const absl::StatusOr<LocalSocket> socket = LocalSocket::Connect(parts.first);
    XL_RETURN_IF_ERROR(WithContext(socket.status(), leader, " has ended or is on another host"));
    XL_RETURN_IF_ERROR(WithContext(Introduce(*socket, own, self), "greeting ", leader));

    absl::StatusOr<LocalSocket::Message> welcome = Receive(*socket);
    XL_RETURN_IF_ERROR(WithContext(welcome.status(), "waiting for ", leader));
    XL_ASSIGN_OR_RETURN(const Tuning tuning, Decode<Tuning>(*welcome, 1));
    while (present_.count() < clique_.size()) {
      XL_RETURN_IF_ERROR(WithContext(Meet(*socket, own.secret), "hearing from ", leader));
    }
    XL_ASSIGN_OR_RETURN(
        std::shared_ptr<ControlBlock> control,
        rendezvous_.MapControlBlock(std::move(welcome->descriptors[0]), clique_.size(), tuning));
    // If the leader has given up, its reason is waiting to be read.
    Send(*socket, kReady, {}).IgnoreError();
    XL_RETURN_IF_ERROR(WithContext(AwaitReady(*socket), "hearing from ", leader));
    return control;
  }

  std::vector<std::shared_ptr<PeerProcess>> TakeProcesses() { return std::move(processes_); }

 private:
  struct Attendee {
    Introduction introduction;
    std::shared_ptr<PeerProcess> process;
  };

  static absl::Status StatusOf(const absl::Status& status) { return status; }
  static absl::Status StatusOf(const auto& result) { return result.status(); }

  // Repeats a wait with a near deadline for as long as the watch allows.
  template <typename Wait>
  auto Patiently(Wait wait) -> decltype(wait(absl::Now())) {
    while (true) {
      auto result = wait(std::min(absl::Now() + ConnectWatch::kInterval, watch_.deadline()));
      if (result.ok()) watch_.NoteProgress();
      if (!absl::IsDeadlineExceeded(StatusOf(result))) return result;
      absl::Status checked = watch_.Check();
      if (checked.ok()) continue;
      if (leads_) return checked;
      // The leader is about to give up too, and knows better whose fault it is.
      result = wait(absl::Now() + absl::Milliseconds(500));
      if (absl::IsDeadlineExceeded(StatusOf(result))) return checked;
      return result;
    }
  }

  absl::Status Send(const LocalSocket& socket, absl::string_view bytes,
                    std::span<const int> descriptors) {
    return Patiently([&](absl::Time until) { return socket.Send(bytes, descriptors, until); });
  }

  absl::StatusOr<LocalSocket::Message> Receive(const LocalSocket& socket) {
    return Patiently([&](absl::Time until) { return socket.Receive(until); });
  }

  absl::Status Introduce(const LocalSocket& socket, const Introduction& introduction,
                         const PeerProcess& process) {
    const int descriptors[] = {process.heap().get(), process.pidfd().get()};
    return Send(socket, BytesOf(introduction), descriptors);
  }

  absl::Status Meet(const LocalSocket& socket, uint64_t secret) {
    XL_ASSIGN_OR_RETURN(LocalSocket::Message message, Receive(socket));
    XL_ASSIGN_OR_RETURN(const Introduction introduction, Decode<Introduction>(message, 2));
    if (introduction.secret != secret) return absl::UnauthenticatedError("it is of another job");
    XL_ASSIGN_OR_RETURN(
        const std::shared_ptr<PeerProcess> process,
        rendezvous_.Adopt(std::move(message.descriptors[0]), std::move(message.descriptors[1])));
    return Record(introduction, process);
  }

  absl::Status Record(const Introduction& introduction,
                      const std::shared_ptr<PeerProcess>& process) {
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

  std::string Describe(const RankSet& ranks) const {
    std::string text;
    for (int rank = 0; rank < clique_.size(); ++rank) {
      if (ranks[rank]) absl::StrAppend(&text, text.empty() ? "" : ", ", clique_.DescribeRank(rank));
    }
    return text;
  }

  // Guest i is attendee i + 1.
  std::string DescribeGuest(size_t guest) const {
    return Describe(attendees_[guest + 1].introduction.ranks);
  }

  absl::Status Gather(uint64_t secret) {
    XL_ASSIGN_OR_RETURN(const LocalSocket listener, LocalSocket::Listen());
    XL_ASSIGN_OR_RETURN(const std::string name, listener.Name());
    XL_RETURN_IF_ERROR(options_.store->Set(key_, absl::StrCat(name, " ", secret)));
    while (present_.count() < clique_.size()) {
      absl::StatusOr<LocalSocket> guest =
          Patiently([&](absl::Time until) { return listener.Accept(until, guests_); });
      for (size_t i = 0; !guest.ok() && i < guests_.size(); ++i) {
        if (guests_[i].IsClosed()) return absl::UnavailableError(DescribeGuest(i) + " has left");
      }
      XL_RETURN_IF_ERROR(WithContext(guest.status(), "waiting for ", Describe(~present_)));
      const absl::Status met = Meet(*guest, secret);
      if (absl::IsUnauthenticated(met)) continue;
      guests_.push_back(*std::move(guest));
      XL_RETURN_IF_ERROR(WithContext(met, "waiting for ", Describe(~present_)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<ControlBlock>> GatherAndWelcome(uint64_t secret) {
    XL_RETURN_IF_ERROR(Gather(secret));
    Introduction everyone = {};
    for (const auto& [introduction, process] : attendees_) {
      CPU_OR(&everyone.cores, &everyone.cores, &introduction.cores);
      everyone.in_crowded_clique |= introduction.in_crowded_clique;
    }
    const Tuning tuning = TuningFor(clique_.size(), everyone);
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

  absl::Status AwaitReady(const LocalSocket& socket) {
    XL_ASSIGN_OR_RETURN(const LocalSocket::Message message, Receive(socket));
    return message.bytes == kReady ? absl::OkStatus() : absl::UnavailableError(message.bytes);
  }

  Rendezvous& rendezvous_;
  const CliqueKey& clique_;
  const std::string key_;
  const CollectivesOptions& options_;
  ConnectWatch& watch_;
  bool leads_ = false;
  RankSet present_;
  std::vector<std::shared_ptr<PeerProcess>> processes_;  // By rank.
  std::vector<Attendee> attendees_;
  std::vector<LocalSocket> guests_;
};

}  // namespace

absl::StatusOr<Membership> Rendezvous::Join(const CliqueKey& clique, std::span<const RankId> ranks,
                                            const std::string& id,
                                            const CollectivesOptions& options,
                                            ConnectWatch& watch) {
  Introduction own = {.algorithm = Label(options.algorithm).hash(),
                      .cores = AllowedCores(),
                      .in_crowded_clique = in_crowded_clique_};
  if (ranks.size() == clique.size()) {
    const Tuning tuning = TuningFor(clique.size(), own);
    if (tuning.crowded) in_crowded_clique_ = true;
    XL_ASSIGN_OR_RETURN(Descriptor file, ControlBlock::CreateFile(clique.size(), tuning));
    XL_ASSIGN_OR_RETURN(std::shared_ptr<ControlBlock> control,
                        ControlBlock::Map(std::move(file), clique.size(), tuning));
    return Membership{clique, std::move(control), heap_};
  }
  for (RankId rank : ranks) own.ranks.set(rank.value());
  XL_ASSIGN_OR_RETURN(const std::shared_ptr<PeerProcess> self, ThisProcess());
  Meeting meeting(*this, clique, id, options, watch);
  XL_ASSIGN_OR_RETURN(std::shared_ptr<ControlBlock> control,
                      own.ranks[0] ? meeting.Lead(own, self) : meeting.Follow(own, *self));
  if (control->tuning().crowded) in_crowded_clique_ = true;
  std::vector<std::shared_ptr<PeerProcess>> processes = meeting.TakeProcesses();
  if (std::count(processes.begin(), processes.end(), self) == clique.size()) processes.clear();
  return Membership{clique, std::move(control), heap_, std::move(processes), options.silence_limit};
}

absl::StatusOr<std::shared_ptr<PeerProcess>> Rendezvous::ThisProcess() {
  XL_ASSIGN_OR_RETURN(Descriptor heap,
                      Descriptor::FromCall(fcntl(heap_->file().get(), F_DUPFD_CLOEXEC, 0), "dup"));
  XL_ASSIGN_OR_RETURN(Descriptor pidfd,
                      Descriptor::FromCall(syscall(SYS_pidfd_open, getpid(), 0), "pidfd_open"));
  return Adopt(std::move(heap), std::move(pidfd));
}

template <typename T, typename Make>
absl::StatusOr<std::shared_ptr<T>> Rendezvous::OnePerFile(ByInode<T>& known, const Descriptor& file,
                                                          Make make) {
  struct stat facts = {};
  if (fstat(file.get(), &facts) != 0) return absl::ErrnoToStatus(errno, "fstat");
  const std::lock_guard lock(mutex_);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<T> object = known[facts.st_ino].lock();
  if (object == nullptr) {
    XL_ASSIGN_OR_RETURN(object, absl::StatusOr<std::shared_ptr<T>>(make()));
    known[facts.st_ino] = object;
  }
  return object;
}

absl::StatusOr<std::shared_ptr<PeerProcess>> Rendezvous::Adopt(Descriptor heap, Descriptor pidfd) {
  return OnePerFile(processes_, heap, [&] {
    return std::make_shared<PeerProcess>(std::move(heap), std::move(pidfd));
  });
}

absl::StatusOr<std::shared_ptr<ControlBlock>> Rendezvous::MapControlBlock(Descriptor file,
                                                                          int num_ranks,
                                                                          const Tuning& tuning) {
  return OnePerFile(control_blocks_, file,
                    [&] { return ControlBlock::Map(std::move(file), num_ranks, tuning); });
}

}  // namespace xla_like::shm
