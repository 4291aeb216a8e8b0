// What a rank tells its peers about itself, apart from any operation.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_BULLETIN_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_BULLETIN_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "xla_like/core/communicator.h"

namespace xla_like::flight {

// An operation cannot finish before the owner of the log `id` has issued its part, and at `version`
// it had not.
struct Need {
  uint64_t id = 0;
  uint64_t version = 0;
};

struct Entry {
  enum class State : uint8_t { kDone, kPending, kFailed };

  State state = State::kDone;
  bool collective = false;
  // Its end would let the rank issue more: a thread awaits it, or it may have a callback.
  bool unblocks = false;
  int64_t waited_ms = 0;
  std::string operation;    // "barrier #3 on clique {0,1}".
  std::string waits_for;    // "ranks 1-2".
  std::vector<Need> needs;  // Some of those that are waiting too.
};

// One device's last operations, in all its cliques.
struct Log {
  uint64_t id = 0;  // Random, as a caller may number the devices of each clique anew.
  int32_t device = 0;
  uint64_t serial = 0;   // Higher in a later log.
  uint64_t version = 0;  // Changes whenever the device issues, finishes or stops awaiting anything.
  // Unless this is 0, `blocked` holds only while all the waiting devices of its process stay so.
  // Their logs have the same number here, which is the sum of their stakes.
  uint64_t stakes = 0;
  // These two are set only once the version has stood for a while.
  bool blocked = false;     // It issues nothing until an entry that `unblocks` ends.
  bool one_issuer = false;  // One thread issues all its operations, so they have an order.
  // The thread that connected it has issued nothing so far, but still could.
  bool idle_creator = false;
  Liveness presence = Liveness::kAlive;  // Filled in by whoever heard it.
  bool first_hand = false;               // From the device's own process, and up to date.
  std::vector<Entry> entries;            // In the order of issue.
};

// Tells the log from every other, and from its own other versions.
inline uint64_t StakeOf(const Log& log) { return log.id + log.version; }

// By id.
using Logs = std::map<uint64_t, const Log*>;
// Keeps the later of two logs with one id.
void AddLog(const Log& log, Logs& logs);

// Comes first in a bulletin, and can be read without decoding the rest.
struct Headline {
  uint64_t serial = 0;  // From 1.
  uint64_t id = 0;
  uint32_t waiting = 0;
  uint32_t knows_of_failure = 0;  // Of this clique.

  // Zeros for a bulletin that is too short.
  static Headline Of(absl::string_view bulletin);
};

struct LaneCount {
  uint64_t lane = 0;
  uint64_t issued = 0;
};

struct Bulletin {
  Headline headline;
  Log log;
  // The lanes of this clique that have been used, in order. Those from `lanes_listed` on are left
  // out.
  std::vector<LaneCount> counts;
  uint64_t lanes_listed = 0;
  std::vector<Signature> collectives;  // Its last few in this clique.
  std::vector<Log> relayed;            // Of ranks outside this clique, which it waits for.

  // How many operations a lane has been given, if that is listed.
  std::optional<uint64_t> Issued(int lane) const;
};

// Leaves out the least important parts, if it has to, to fit in a heartbeat.
std::string Encode(Bulletin bulletin);
std::optional<Bulletin> DecodeBulletin(absl::string_view bytes);

std::string Encode(std::vector<Log> logs);
std::optional<std::vector<Log>> DecodeLogs(absl::string_view bytes);

}  // namespace xla_like::flight

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_BULLETIN_H_
