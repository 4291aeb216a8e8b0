// Routes frames over a machine's links, and queues them there.

#ifndef XLA_LIKE_SIMULATOR_NETWORK_LINKS_H_
#define XLA_LIKE_SIMULATOR_NETWORK_LINKS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "xla_like/core/schedules/topology.h"

namespace xla_like::simulator {

// An axis of a topology, or the part of it that a group spans, with the figures for one operation.
struct Wires {
  // How the ranks along the axis repeat one another, if one is to stand for them all.
  enum class Fold : uint8_t { kNone, kRotation, kXor };

  // Its `link.frame_seconds` is the least time for which a frame holds a link.
  schedules::Axis axis;
  int network = 0;
  double crossing_seconds = 0;
  int outside_users = 1;  // How many groups like this one load a shared port at the same time.
  Fold fold = Fold::kNone;
};

// Each rank has two links on each axis: up and down a mesh, or out to and in from a switch. A link
// carries one batch of frames after another, and those of a batch share it and end together.
//
// A mesh is taken to pipeline several strands perfectly: each goes on as a slice of it would alone,
// but the operation lasts until each link has carried the bytes of all.
//
// Where axes are folded, only *representatives* send: the positions that are 0 along those axes.
// Each frame then also loads the links as its copies from the other positions would.
class Links {
 public:
  struct Frame {
    int from, to;  // Positions.
    double bytes;
    int strand = 0;
  };
  struct Arrival {
    double time;
    double latency;  // The part of the delay that the hops account for.
  };

  explicit Links(std::vector<Wires> axes, int strands = 1);

  int num_positions() const { return num_positions_; }
  int num_representatives() const { return num_representatives_; }
  int PositionOfRepresentative(int index) const;
  // The index of the one that stands for `position`.
  int RepresentativeOf(int position) const;
  // Who sends the copy of a frame that the representative of its receiver gets.
  int SenderOfCopy(int from, int to) const;

  // The outermost axis along which the two differ; there must be one.
  const Wires& OutermostBetween(int from, int to) const;

  // Batches must come in order of time. Within one, Load all frames before asking for any Arrival.
  void Load(const Frame& frame, double now);
  Arrival ArrivalOf(const Frame& frame, double now) const;

  // When the last link has carried all that it was given.
  double FreeAt() const;
  // For each axis and each of its two links, how long the busiest rank's has been in use.
  std::vector<double> BusySeconds() const;
  // The network with the busiest link, or else the one whose hops took longest; -1 if none is used.
  int BindingNetwork(bool by_bandwidth) const;

  // Rounds so that sums of times are exact in any order. Ranks that repeat one another then send at
  // the very same moments.
  static double Quantize(double seconds) { return (seconds + 256) - 256; }

 private:
  struct Layout {
    int stride;           // In positions.
    int folded_stride;    // In representatives; 0 if the axis is folded.
    int network_end;      // The first axis of the next network inwards.
    int sharers;          // How many consecutive representatives have one link between them.
    double copies_a_use;  // How many ranks' frames a representative's stands for on that link.
  };
  struct Link {
    double free_at = 0;
    double busy = 0;
  };

  struct Rounds {
    double last = -1;    // When frames last set out along the axis; negative if none has.
    double latency = 0;  // Summed over all such moments.
  };

  int CoordinateOf(int position, int axis) const {
    return position / layouts_[axis].stride % axes_[axis].axis.size;
  }
  size_t LinkAt(int representative, int axis, int way) const;
  size_t QueueAt(size_t link, int axis, const Frame& frame) const;
  // Calls `use(link, axis, share of the frame, copies)` for the links on the frame's routes, and
  // returns their latency.
  template <typename Use>
  double Route(const Frame& frame, Use use) const;
  template <typename Use>
  int WalkAxis(int& at, int axis, int from, int to, double share, Use use) const;

  std::vector<Wires> axes_;
  std::vector<Layout> layouts_;
  int num_positions_ = 1, num_representatives_ = 1;
  std::vector<Link> links_;
  int strands_;
  std::vector<double> queues_;  // When each link has carried all of each strand's frames.
  std::vector<Rounds> rounds_;  // By axis.
};

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_NETWORK_LINKS_H_
