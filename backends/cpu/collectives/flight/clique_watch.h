// What the watchdog knows of one communicator and its peers.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_CLIQUE_WATCH_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_CLIQUE_WATCH_H_

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "xla_like/backends/cpu/collectives/flight/bulletin.h"
#include "xla_like/backends/cpu/collectives/flight/watched.h"
#include "xla_like/core/collectives.h"

namespace xla_like::flight {

// Stretches the watchdog's intervals for a large clique, where every rank hears every other.
constexpr int Slowdown(int num_ranks) { return (num_ranks + 63) / 64; }

// A shorter wait is normal, and costs no bulletin. An operation that may finish without its peers,
// such as a short send, has done so by then.
constexpr std::chrono::milliseconds kLongWait{250};

class CliqueWatch {
 public:
  CliqueWatch(Watched& watched, const CliqueKey& clique, int rank,
              const CollectivesOptions& options);

  Watched& watched() const { return watched_; }
  int num_ranks() const { return clique_.size(); }
  const Observation& observation() const { return observation_; }
  absl::Duration warn_after() const { return warn_after_; }
  const std::function<void(absl::string_view)>& warn() const { return warn_; }

  // Observes the communicator and hears the peers. False means that all is as before.
  bool Look(std::span<const void* const> futures, Clock::time_point now);

  bool failed() const { return !observation_.failure.ok(); }
  // Whether an operation has been pending for long enough to tell the peers.
  bool waiting() const;
  // Whether it failed only a moment ago, and a living peer's log is from before it knew.
  bool ExpectsLastLogs(Clock::time_point now) const;
  // The failure, the first time that it is found to be a deadlock.
  absl::Status TakeDeadlock();
  std::vector<Liveness> RollCall() const;

  // The entry of a finished operation.
  Entry Describe(const Record& record) const;
  // `own` needs only its id and version. `absent` gets the devices that have not issued their part.
  Entry Describe(const Front& front, const Log& own, std::vector<int>& absent);
  // Adds what the peers have sent. It stays valid until the next Look.
  void AddLogsTo(Logs& logs);
  // Copies the peers' own logs, apart from those of the devices that are `known`.
  void CopyLogsTo(std::vector<Log>& logs, const std::function<bool(int)>& known);

  // An error if a peer's collective differs from the pending one of the same number.
  absl::Status CompareSignatures();

  // Whether the peers need to hear of a device that is at `version`.
  bool IsBulletinDue(uint64_t version, bool device_waits, Clock::time_point now) const;
  // Whether bulletins are so few that one more, which nobody has asked for, does no harm.
  bool is_small() const { return num_ranks() <= 16; }
  // `logs` are the device's own, and then those that it waits for.
  void PrepareBulletin(std::span<const Log* const> logs, bool device_waits, Clock::time_point now);
  void Condemn(const absl::Status& verdict) { advice_.verdict.Update(verdict); }
  void AddBlame(Blame blame) { advice_.blames.push_back(std::move(blame)); }
  // Hands the communicator what has been prepared since Look.
  void Advise();

 private:
  // Decoded only when it is needed. Null if none has come.
  const Bulletin* BulletinOf(int peer);
  absl::Status FindLostPeer() const;
  bool HasIssued(int peer, const Record& record, const Log& own, Entry& entry);
  std::vector<int> DevicesOf(std::span<const int> ranks) const;
  std::vector<Signature> LastCollectives() const;

  Watched& watched_;
  const CliqueKey clique_;
  const int rank_;
  const std::string clique_text_;
  const absl::Duration warn_after_;
  const std::function<void(absl::string_view)> warn_;

  Observation observation_;
  std::optional<Clock::time_point> failed_at_;
  bool deadlock_taken_ = false;
  std::vector<PeerNews> news_;
  std::vector<std::unique_ptr<Bulletin>> bulletins_;
  bool peer_waits_ = false;
  bool knows_of_failure_ = false;

  Advice advice_;
  bool advised_anything_ = false;
  struct {
    Headline headline;
    uint64_t version = 0;
    uint64_t serials = 0;  // The sum over the logs in it.
    Clock::time_point time;
  } published_;
};

}  // namespace xla_like::flight

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_CLIQUE_WATCH_H_
