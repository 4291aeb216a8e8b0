// How the ranks of a clique are connected.

#ifndef XLA_LIKE_CORE_SCHEDULES_TOPOLOGY_H_
#define XLA_LIKE_CORE_SCHEDULES_TOPOLOGY_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace xla_like::schedules {

struct LinkCost {
  double latency = 0;        // Seconds from a send until the first byte arrives.
  double bandwidth = 1;      // Bytes a second, one way.
  double frame_seconds = 0;  // What each frame costs the rank at either end.
};

// Typical figures, for links that nobody has measured.
inline constexpr LinkCost kSharedMemoryLink = {0.5e-6, 8e9, 0.2e-6};
inline constexpr LinkCost kNetworkLink = {10e-6, 2.5e9, 3e-6};

enum class Wiring : uint8_t {
  kSwitch,  // Any member reaches any other in one hop, through one port.
  kLine,    // Each has a link to either neighbour: an axis of a mesh.
  kRing,    // The same with wraparound: an axis of a torus.
};

// One level of nesting, or one dimension of a mesh. Its members are the groups that the axes after
// it span; those of the last axis are single ranks.
struct Axis {
  int size = 1;  // The largest, if the groups differ.
  Wiring wiring = Wiring::kSwitch;
  LinkCost link;
  // Whether the ranks inside a member divide `link.bandwidth` among them, as a host's ranks do.
  bool shared_port = false;
  // How many times slower it is when all members send at once, as they share cores or a fabric.
  double crowding = 1;
};

// The members that one axis joins. Member i holds the positions from Start(i) to Start(i + 1).
struct Siblings {
  int Start(int member) const {
    return starts != nullptr ? starts[member] : first + member * width;
  }

  int size = 1;
  int self = 0;
  int first = 0;
  int width = 1;
  const int* starts = nullptr;  // In place of `first` and `width`, where members differ in size.
};

// Axes come outermost first, and those of size 1 are dropped unless there is one rank. A rank's
// position numbers it row-major over the axes, so that every group is a range of positions.
// Copies are cheap.
class Topology {
 public:
  // `ranks` lists the ranks by position. Without it, the two are equal.
  static Topology Grid(const std::vector<Axis>& axes, std::vector<int> ranks = {});

  // Groups of any sizes. `paths[rank]` names the rank's group on each of `levels` but the last,
  // which joins the ranks themselves. The levels' sizes are filled in.
  static Topology Tree(std::span<const std::vector<int>> paths, std::vector<Axis> levels);

  int num_ranks() const { return num_ranks_; }
  std::span<const Axis> axes() const { return axes_; }
  int depth() const { return static_cast<int>(axes_.size()); }
  // Whether all the groups on each axis are of one size.
  bool regular() const { return starts_ == nullptr; }

  int RankAt(int position) const;
  int PositionOf(int rank) const;
  Siblings SiblingsOf(int position, int axis) const;

  // The innermost run of axes that are not switches.
  struct Mesh {
    int first = 0;
    int size = 0;
  };
  Mesh mesh() const;
  // The same ranks, with the axes of the mesh moved outwards by `turns`, cyclically.
  Topology Rotated(int turns) const;

  // The same ranks in rank order on one switch, with the links of the outermost axis.
  Topology Flattened() const;

 private:
  struct Permutation {
    std::vector<int> ranks;
    std::vector<int> positions;
  };

  int num_ranks_ = 1;
  std::vector<Axis> axes_;
  // Of each axis, in the positions before any rotation; empty if there was none.
  std::vector<int> strides_;
  std::shared_ptr<const Permutation> permutation_;
  // For each axis, where its members start, and then the number of ranks.
  std::shared_ptr<const std::vector<std::vector<int>>> starts_;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_TOPOLOGY_H_
