#include "xla_like/simulator/network/links.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace xla_like::simulator {

using schedules::Wiring;
using Fold = Wires::Fold;

// A power of two, which keeps times exact.
constexpr double kSlices = 4;

Links::Links(std::vector<Wires> axes, int strands)
    : axes_(std::move(axes)), layouts_(axes_.size()), strands_(strands), rounds_(axes_.size()) {
  int stride = 1;
  Layout network = {};
  for (int axis = static_cast<int>(axes_.size()) - 1; axis >= 0; --axis) {
    const Wires& wires = axes_[axis];
    if (axis + 1 == axes_.size() || axes_[axis + 1].network != wires.network) {
      network = {.network_end = axis + 1, .sharers = 1, .copies_a_use = 1};
      if (wires.axis.shared_port) {
        network.sharers = num_representatives_;
        network.copies_a_use = 1.0 * stride / num_representatives_ * wires.outside_users;
      }
    }
    layouts_[axis] = network;
    layouts_[axis].stride = stride;
    stride *= wires.axis.size;
    if (wires.fold != Fold::kNone) continue;
    layouts_[axis].folded_stride = num_representatives_;
    num_representatives_ *= wires.axis.size;
  }
  num_positions_ = stride;
  links_.resize(2 * axes_.size() * num_representatives_);
  queues_.resize(links_.size() * strands);
}

int Links::PositionOfRepresentative(int index) const {
  int position = 0;
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    if (axes_[axis].fold != Fold::kNone) continue;
    position +=
        index / layouts_[axis].folded_stride % axes_[axis].axis.size * layouts_[axis].stride;
  }
  return position;
}

int Links::RepresentativeOf(int position) const {
  int index = 0;
  for (int axis = 0; axis < axes_.size(); ++axis) {
    index += CoordinateOf(position, axis) * layouts_[axis].folded_stride;
  }
  return index;
}

int Links::SenderOfCopy(int from, int to) const {
  for (int axis = 0; axis < axes_.size(); ++axis) {
    if (axes_[axis].fold == Fold::kNone) continue;
    const int offset = CoordinateOf(to, axis);
    const bool mirrors = axes_[axis].fold == Fold::kRotation && offset > 0;
    from += (mirrors ? axes_[axis].axis.size - offset : offset) * layouts_[axis].stride;
  }
  return from;
}

const Wires& Links::OutermostBetween(int from, int to) const {
  int axis = 0;
  while (from / layouts_[axis].stride == to / layouts_[axis].stride) ++axis;
  return axes_[axis];
}

size_t Links::LinkAt(int representative, int axis, int way) const {
  const size_t owner = representative - representative % layouts_[axis].sharers;
  return (owner * axes_.size() + axis) * 2 + way;
}

size_t Links::QueueAt(size_t link, int axis, const Frame& frame) const {
  return link * strands_ + (axes_[axis].axis.wiring == Wiring::kSwitch ? 0 : frame.strand);
}

// Takes the shorter way, or both if they are equal. Moves `at` along, and returns the hops.
template <typename Use>
int Links::WalkAxis(int& at, int axis, int from, int to, double share, Use use) const {
  const int size = axes_[axis].axis.size, step = layouts_[axis].folded_stride;
  const int up = (to - from + size) % size;
  const bool wraps = axes_[axis].axis.wiring == Wiring::kRing;
  const int hops = wraps ? std::min(up, size - up) : std::abs(to - from);
  const bool goes[2] = {wraps ? hops == up : to > from, wraps ? hops == size - up : to < from};
  if (goes[0] && goes[1]) share /= 2;
  for (int way : {0, 1}) {
    if (!goes[way]) continue;
    if (step == 0) use(LinkAt(at, axis, way), axis, share, hops);
    for (int hop = 0; step > 0 && hop < hops; ++hop) {
      const int here = (from + (way == 0 ? hop : size - hop)) % size;
      use(LinkAt(at + (here - from) * step, axis, way), axis, share, 1);
    }
  }
  at += (to - from) * step;
  return hops;
}

// A switch leads straight to the receiver. Across a mesh, a frame divides into a part for each axis
// that it has to move along; a part starts on its own axis, and takes the others in turn.
template <typename Use>
double Links::Route(const Frame& frame, Use use) const {
  struct Move {
    int axis, from, to;
  };
  double latency = 0;
  int at = RepresentativeOf(frame.from);
  for (int first = 0; first < axes_.size(); first = layouts_[first].network_end) {
    absl::InlinedVector<Move, 4> moves;
    for (int axis = first; axis < layouts_[first].network_end; ++axis) {
      const Move move = {axis, CoordinateOf(frame.from, axis), CoordinateOf(frame.to, axis)};
      if (move.from != move.to) moves.push_back(move);
    }
    if (moves.empty()) continue;
    if (axes_[first].axis.wiring == Wiring::kSwitch) {
      use(LinkAt(at, first, 0), first, 1.0, 1);
      use(LinkAt(RepresentativeOf(frame.to), first, 1), first, 1.0, 1);
      return latency + axes_[first].axis.link.latency;
    }
    const int start = at;
    for (size_t part = 0; part < moves.size(); ++part) {
      at = start;
      for (size_t i = 0; i < moves.size(); ++i) {
        const auto [axis, from, to] = moves[(part + i) % moves.size()];
        const int hops = WalkAxis(at, axis, from, to, 1.0 / moves.size(), use);
        if (part == 0) latency += hops * axes_[axis].axis.link.latency;
      }
    }
  }
  return latency;
}

void Links::Load(const Frame& frame, double now) {
  Route(frame, [&](size_t index, int axis, double share, int copies) {
    const schedules::LinkCost& cost = axes_[axis].axis.link;
    const double seconds =
        Quantize(share * std::max(cost.frame_seconds, frame.bytes / cost.bandwidth)) * copies *
        layouts_[axis].copies_a_use;
    Link& link = links_[index];
    double& queue = queues_[QueueAt(index, axis, frame)];
    const bool sliced = strands_ > 1 && axes_[axis].axis.wiring != Wiring::kSwitch;
    queue = std::max(queue, now) + (sliced ? seconds / kSlices : seconds);
    link.free_at = std::max(link.free_at, now) + seconds;
    link.busy += seconds;
    if (std::exchange(rounds_[axis].last, now) != now)
      rounds_[axis].latency += cost.latency * copies;
  });
}

// The bytes stream through, so the first hop's latency passes while they leave.
Links::Arrival Links::ArrivalOf(const Frame& frame, double now) const {
  if (frame.from == frame.to) return {now, 0};
  const double first_hop = OutermostBetween(frame.from, frame.to).axis.link.latency;
  double left_at = now + first_hop;
  const double latency = Route(frame, [&](size_t index, int axis, double, int) {
    left_at = std::max(left_at, queues_[QueueAt(index, axis, frame)]);
  });
  return {left_at + (latency - first_hop), latency};
}

double Links::FreeAt() const {
  return links_.empty() ? 0 : std::ranges::max(links_, {}, &Link::free_at).free_at;
}

std::vector<double> Links::BusySeconds() const {
  std::vector<double> seconds(2 * axes_.size());
  for (size_t i = 0; i < links_.size(); ++i) {
    seconds[i % seconds.size()] = std::max(seconds[i % seconds.size()], links_[i].busy);
  }
  return seconds;
}

int Links::BindingNetwork(bool by_bandwidth) const {
  const std::vector<double> busy = BusySeconds();
  std::map<int, double> seconds;
  for (size_t i = 0; i < axes_.size(); ++i) {
    if (rounds_[i].last < 0) continue;
    double& own = seconds[axes_[i].network];
    own = by_bandwidth ? std::max({own, busy[2 * i], busy[2 * i + 1]}) : own + rounds_[i].latency;
  }
  const auto worst = std::ranges::max_element(seconds, {}, &std::pair<const int, double>::second);
  return worst == seconds.end() ? -1 : worst->first;
}

}  // namespace xla_like::simulator
