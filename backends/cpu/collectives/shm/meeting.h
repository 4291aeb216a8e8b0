// How the processes of a clique come to share its memory.
//
// The caller that holds rank 0 leads. It puts a Unix socket's name in the key-value store. The
// others connect and hand over their heap, and once all are there each gets everyone's, and the
// control block.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_MEETING_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_MEETING_H_

#include <sched.h>

#include <bitset>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "xla_like/backends/cpu/collectives/shm/local_socket.h"
#include "xla_like/backends/cpu/collectives/shm/rendezvous.h"

namespace xla_like::shm {

using RankSet = std::bitset<kMaxRanksOnHost>;

// A process and the ranks that it asked for. Sent with the descriptors of its heap and pid.
struct Introduction {
  // For a clique whose ranks have these cores between them.
  Tuning TuningFor(int num_ranks) const;

  uint64_t secret;  // From the store: a socket's name may be reused by another job.
  uint64_t algorithm;
  RankSet ranks;
  cpu_set_t cores;
  uint8_t in_crowded_clique;  // Not a bool, which not every byte is.
};

// One caller's part in connecting one clique.
class Meeting {
 public:
  Meeting(Rendezvous& rendezvous, const CliqueKey& clique, const std::string& id,
          const CollectivesOptions& options, ConnectWatch& watch);

  absl::StatusOr<std::shared_ptr<ControlBlock>> Lead(Introduction own,
                                                     const std::shared_ptr<PeerProcess>& self);
  absl::StatusOr<std::shared_ptr<ControlBlock>> Follow(Introduction own, const PeerProcess& self);

  // By rank.
  std::vector<std::shared_ptr<PeerProcess>> TakeProcesses() { return std::move(processes_); }

 private:
  struct Attendee {
    Introduction introduction;
    std::shared_ptr<PeerProcess> process;
  };

  // The leader's steps.
  absl::StatusOr<std::shared_ptr<ControlBlock>> GatherAndWelcome(uint64_t secret);
  absl::Status Gather(uint64_t secret);
  absl::Status AwaitNews();
  absl::Status HearCallers(uint64_t secret);

  // A follower's.
  absl::StatusOr<std::shared_ptr<ControlBlock>> Visit(Introduction own, const PeerProcess& self);

  absl::Status Send(const LocalSocket& socket, absl::string_view bytes,
                    std::span<const int> descriptors);
  absl::StatusOr<LocalSocket::Message> Receive(const LocalSocket& socket);
  absl::Status AwaitReady(const LocalSocket& socket);
  absl::Status Introduce(const LocalSocket& socket, const Introduction& introduction,
                         const PeerProcess& process);
  absl::Status Meet(absl::StatusOr<LocalSocket::Message> message, uint64_t secret);
  absl::Status Record(const Introduction& introduction,
                      const std::shared_ptr<PeerProcess>& process);

  std::string FailureKey() const { return key_ + "/failure"; }
  std::string Describe(const RankSet& ranks) const;
  std::string DescribeGuest(size_t guest) const;

  Rendezvous& rendezvous_;
  const CliqueKey& clique_;
  const std::string key_;
  const CollectivesOptions& options_;
  ConnectWatch& watch_;
  absl::Duration grace_;  // For WatchedWait.
  RankSet present_;
  std::vector<std::shared_ptr<PeerProcess>> processes_;
  std::vector<Attendee> attendees_;
  absl::StatusOr<LocalSocket> listener_;
  std::list<LocalSocket> callers_;   // They have yet to say who they are.
  std::vector<LocalSocket> guests_;  // Guest i is attendee i + 1.
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_MEETING_H_
