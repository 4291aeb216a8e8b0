// A lane is a queue in which operations meet first-in first-out: a clique's collectives, or the
// sends and receives of one directed pair.

#ifndef XLA_LIKE_HLO_ANALYSIS_LANES_H_
#define XLA_LIKE_HLO_ANALYSIS_LANES_H_

#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "xla_like/hlo/collective_groups.h"

namespace xla_like::analysis {

inline constexpr int kNone = -1;

// A device's part in an instruction.
struct Seat {
  static constexpr int kEverybody = -2;

  int lane = kNone;  // kNone: it takes no part.
  int index = 0;     // Among the lane's devices.
  // Whose data it cannot finish without: an index, kEverybody or kNone.
  int needs = kEverybody;
};

struct Seating {
  std::vector<int> lanes;
  std::vector<Seat> seats;  // By device.
};

class Lanes {
 public:
  explicit Lanes(DeviceGrid grid) : grid_(grid) {}

  DeviceGrid grid() const { return grid_; }
  int count() const { return static_cast<int>(devices_.size()); }
  // In rank order; for a pair, the source and the target.
  const std::vector<int>& DevicesOf(int lane) const { return *devices_[lane]; }
  // Of a verified collective, send or recv. Instructions that are seated alike share the result.
  const Seating& SeatingOf(const HloInstruction& instruction);

 private:
  using Spelling =
      std::tuple<HloOpcode, GroupMode, const IdLists*, std::vector<std::pair<int64_t, int64_t>>>;

  // `clique` is the lane that a pair belongs to, or kNone.
  int LaneOf(int clique, std::vector<int> devices);
  Seating SeatInCliques(const HloInstruction& instruction);
  Seating SeatInPairs(const HloInstruction& instruction, const Seating& cliques);

  DeviceGrid grid_;
  std::map<std::pair<int, std::vector<int>>, int> numbers_;
  std::vector<const std::vector<int>*> devices_;
  std::map<Spelling, Seating> seatings_;
  std::map<const HloInstruction*, const Seating*> by_instruction_;
};

}  // namespace xla_like::analysis

#endif  // XLA_LIKE_HLO_ANALYSIS_LANES_H_
