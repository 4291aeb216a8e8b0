#include "xla_like/simulator/machine/topology.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "xla_like/core/status.h"
#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulator {
namespace {

using schedules::Wiring;
using Lengths = std::vector<int>;

constexpr size_t kMaxChoices = 64;

int64_t ProductOf(const Lengths& lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), int64_t{1}, std::multiplies());
}

// A switch counts as one axis.
std::vector<int64_t> AxisSizes(const Network& network) {
  if (network.kind() == Network::SWITCH) {
    return {network.has_size() ? network.size() : std::numeric_limits<int>::max()};
  }
  std::vector<int64_t> sizes;
  for (const Network::Axis& axis : network.axes()) sizes.push_back(axis.size());
  return sizes;
}

int LargestDivisor(int number, int64_t limit) {
  int divisor = static_cast<int>(std::min<int64_t>(number, limit));
  while (number % divisor != 0) --divisor;
  return divisor;
}

// All ascending lengths that fit the ascending `sizes`, and whose product divides `count`.
void FindBoxes(std::span<const int64_t> sizes, int count, Lengths& box, std::vector<Lengths>& all) {
  if (sizes.empty()) return all.push_back(box);
  for (int length = box.empty() ? 1 : box.back(); length <= std::min<int64_t>(count, sizes[0]);
       ++length) {
    if (count % length != 0) continue;
    box.push_back(length);
    FindBoxes(sizes.subspan(1), count / length, box, all);
    box.pop_back();
  }
}

// Those that hold the most of `count` devices, in every order, the nearest to a cube first.
std::vector<Lengths> LargestBoxes(const Network& network, int count) {
  std::vector<int64_t> sizes = AxisSizes(network);
  if (sizes.size() == 1) return {{LargestDivisor(count, sizes[0])}};
  std::ranges::sort(sizes);
  std::vector<Lengths> boxes;
  Lengths box;
  FindBoxes(sizes, count, box, boxes);
  const int64_t most = ProductOf(std::ranges::max(boxes, {}, ProductOf));
  std::erase_if(boxes, [&](const Lengths& lengths) { return ProductOf(lengths) < most; });
  std::ranges::sort(boxes, {}, [](const Lengths& lengths) {
    return std::pair(std::accumulate(lengths.begin(), lengths.end(), 0), lengths);
  });
  std::vector<Lengths> arranged;
  for (Lengths& lengths : boxes) {
    const auto first = std::ranges::upper_bound(lengths, 1);
    do {
      arranged.push_back(lengths);
    } while (std::next_permutation(first, lengths.end()) && arranged.size() < kMaxChoices);
  }
  arranged.resize(std::min(arranged.size(), kMaxChoices));
  return arranged;
}

absl::StatusOr<Lengths> ParseLengths(absl::string_view text) {
  Lengths lengths;
  double product = 1;
  for (absl::string_view part : absl::StrSplit(text, 'x')) {
    if (!absl::SimpleAtoi(part, &lengths.emplace_back()) || lengths.back() < 1) {
      return InvalidArgument("expected lengths such as 8, 4x4 or 2x16x16");
    }
    product *= lengths.back();
  }
  if (product <= std::numeric_limits<int>::max()) return lengths;
  return InvalidArgument("it has too many devices: over ", std::numeric_limits<int>::max());
}

std::string DescribeWrapping(std::span<const Axis> axes) {
  std::vector<int> rings;
  for (const Axis& axis : axes) {
    if (axis.wiring == Wiring::kRing) rings.push_back(axis.length);
  }
  if (axes[0].wiring == Wiring::kSwitch) return "";
  if (rings.empty()) return " (no wraparound)";
  if (rings.size() == axes.size()) return " (with wraparound)";
  return absl::StrCat(" (wraparound along ", absl::StrJoin(rings, " and "), ")");
}

}  // namespace

// Hands out the lengths that the user gave, from the last, to the networks, from the innermost.
class Topology::Builder {
 public:
  Builder(const Machine& machine, const Lengths& lengths)
      : machine_(machine), digits_(lengths.size()) {
    for (int i = 0; i < lengths.size(); ++i) waiting_.push_back({i, lengths[i]});
  }

  absl::StatusOr<Topology> Build() {
    for (int network = 0; network < machine_.networks_size() && Unplaced() > 1; ++network) {
      XL_RETURN_IF_ERROR(Fill(network));
    }
    if (Unplaced() > 1) {
      if (machine_.networks().empty()) return InvalidArgument("the machine has no networks");
      return DoesNotFit(machine_.networks_size() - 1, "and no network joins several of those");
    }
    for (const std::vector<Digit>& digits : digits_) {
      topology_.digits_.insert(topology_.digits_.begin(), digits.begin(), digits.end());
    }
    if (topology_.size_ == 1) topology_.description_ = "1 device";
    return topology_;
  }

 private:
  // What is left of one of the user's lengths.
  struct Piece {
    int origin;
    int length;
  };

  int Unplaced() const {
    int product = 1;
    for (const Piece& piece : waiting_) product *= piece.length;
    return product;
  }

  absl::Status DoesNotFit(int index, absl::string_view reason) const {
    const Network& network = machine_.networks(index);
    return InvalidArgument("networks[", index, "].",
                           network.kind() == Network::MESH ? "axes" : "size", " (", network.name(),
                           ") allows ", absl::StrJoin(AxisSizes(network), "x"), ", ", reason);
  }

  void Place(Piece& piece, int length) {
    digits_[piece.origin].push_back({length, topology_.size_});
    topology_.size_ *= length;
    piece.length /= length;
  }

  absl::Status Fill(int index) {
    const Network& network = machine_.networks(index);
    std::vector<Axis> axes;
    if (network.kind() == Network::MESH) {
      XL_ASSIGN_OR_RETURN(axes, FillMesh(index));
    } else {
      axes = {FillSwitch(index)};
    }
    std::erase_if(waiting_, [](const Piece& piece) { return piece.length == 1; });
    std::erase_if(axes, [](const Axis& axis) { return axis.length == 1; });
    if (axes.empty()) return absl::OkStatus();
    topology_.axes_.insert(topology_.axes_.begin(), axes.begin(), axes.end());
    const auto length = [](std::string* out, const Axis& axis) {
      absl::StrAppend(out, axis.length);
    };
    std::string& text = topology_.description_;
    text = absl::StrCat(absl::StrJoin(axes, "x", length), " over ", network.name(),
                        DescribeWrapping(axes), text.empty() ? "" : ", each ", text);
    return absl::OkStatus();
  }

  // The outermost switch takes all that is left, and any other one length.
  Axis FillSwitch(int index) {
    const int64_t size = AxisSizes(machine_.networks(index))[0];
    const bool outermost = index + 1 == machine_.networks_size();
    Axis axis{.network = index};
    for (auto piece = waiting_.rbegin(); piece != waiting_.rend(); ++piece) {
      const int length = LargestDivisor(piece->length, size / axis.length);
      Place(*piece, length);
      axis.length *= length;
      if (!outermost) break;
    }
    return axis;
  }

  absl::StatusOr<std::vector<Axis>> FillMesh(int index) {
    const Network& network = machine_.networks(index);
    const int count = std::min<int>(network.axes_size(), waiting_.size());
    const std::span<Piece> pieces = std::span(waiting_).last(count);
    const std::vector<int> matches = MatchAxes(network, pieces);
    std::vector<Axis> axes(count);
    bool all_wrap = count == network.axes_size();
    for (int i = count - 1; i >= 0; --i) {
      const Network::Axis& limit = network.axes(matches[i]);
      const int length = LargestDivisor(pieces[i].length, limit.size());
      if (length < pieces[i].length && length <= limit.size() / 2) {
        return DoesNotFit(index, absl::StrCat("and a length of ", pieces[i].length,
                                              " neither fits that nor divides into such meshes"));
      }
      Place(pieces[i], length);
      const int64_t multiple = limit.wraps_at_multiples_of();
      const bool wraps = multiple > 0 && length % multiple == 0;
      all_wrap &= wraps;
      axes[i] = {length, wraps ? Wiring::kRing : Wiring::kLine, index};
    }
    if (network.axes_wrap_together() && !all_wrap) {
      for (Axis& axis : axes) axis.wiring = Wiring::kLine;
    }
    return axes;
  }

  // The mesh's axis for each piece: in order if they fit so, and else the longest for the longest.
  static std::vector<int> MatchAxes(const Network& network, std::span<const Piece> pieces) {
    const std::vector<int64_t> sizes = AxisSizes(network);
    std::vector<int> matches(pieces.size()), by_size(sizes.size()), by_length(pieces.size());
    std::iota(matches.begin(), matches.end(), sizes.size() - pieces.size());
    const auto fits = [&](const Piece& piece, int axis) { return piece.length <= sizes[axis]; };
    if (std::ranges::equal(pieces, matches, fits)) return matches;
    std::iota(by_size.begin(), by_size.end(), 0);
    std::iota(by_length.begin(), by_length.end(), 0);
    std::ranges::sort(by_size, {}, [&](int i) { return std::pair(-sizes[i], i); });
    std::ranges::sort(by_length, {}, [&](int i) { return std::pair(-pieces[i].length, i); });
    for (size_t i = 0; i < pieces.size(); ++i) matches[by_length[i]] = by_size[i];
    return matches;
  }

  const Machine& machine_;
  std::vector<Piece> waiting_;
  std::vector<std::vector<Digit>> digits_;  // For each of the user's lengths.
  Topology topology_;
};

absl::StatusOr<Topology> Topology::Create(const Machine& machine, absl::string_view text,
                                          int num_devices) {
  const std::string chosen = text.empty() ? Choices(machine, num_devices)[0] : std::string(text);
  absl::StatusOr<Lengths> lengths = ParseLengths(chosen);
  if (lengths.ok() && ProductOf(*lengths) != num_devices) {
    lengths = InvalidArgument("it has ", ProductOf(*lengths), " devices, but the module has ",
                              num_devices, " (num_replicas x num_partitions)");
  }
  absl::StatusOr<Topology> topology =
      lengths.ok() ? Builder(machine, *lengths).Build() : lengths.status();
  if (!topology.ok()) return WithContext(topology.status(), "topology ", chosen);
  topology->text_ = chosen;
  return topology;
}

absl::StatusOr<int> Topology::SizeOf(absl::string_view text) {
  XL_ASSIGN_OR_RETURN(const Lengths lengths, ParseLengths(text));
  return static_cast<int>(ProductOf(lengths));
}

std::vector<std::string> Topology::Choices(const Machine& machine, int num_devices) {
  std::vector<Lengths> choices = {{}};
  int left = num_devices;
  for (const Network& network : machine.networks()) {
    if (left == 1) break;
    std::vector<Lengths> boxes = LargestBoxes(network, left);
    // Only the innermost mesh varies, which keeps the list short.
    if (choices.size() > 1) boxes.resize(1);
    std::vector<Lengths> longer;
    for (const Lengths& inner : choices) {
      for (const Lengths& box : boxes) {
        longer.push_back(box);
        longer.back().insert(longer.back().end(), inner.begin(), inner.end());
      }
    }
    choices = std::move(longer);
    left /= ProductOf(boxes[0]);
  }
  std::vector<std::string> texts;
  for (Lengths& lengths : choices) {
    lengths.insert(lengths.begin(), left);
    while (lengths.size() > 1 && lengths[0] == 1) lengths.erase(lengths.begin());
    texts.push_back(absl::StrJoin(lengths, "x"));
  }
  return texts;
}

int Topology::PositionOf(int device) const {
  int position = 0;
  for (const Digit& digit : digits_) {
    position += device % digit.base * digit.stride;
    device /= digit.base;
  }
  return position;
}

}  // namespace xla_like::simulator
