// Names for devices, for the groups that they form, and for positions in a group.

#ifndef XLA_LIKE_CORE_CLIQUE_H_
#define XLA_LIKE_CORE_CLIQUE_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace xla_like {

// An integer that does not mix with integers of another meaning.
template <typename Tag>
class StrongId {
 public:
  constexpr StrongId() = default;
  constexpr explicit StrongId(int value) : value_(value) {}
  constexpr int value() const { return value_; }
  friend constexpr auto operator<=>(StrongId, StrongId) = default;

 private:
  int value_ = 0;
};

// A device's number in the whole job.
using DeviceId = StrongId<struct DeviceIdTag>;
// A device's position in one clique.
using RankId = StrongId<struct RankIdTag>;

// The devices that share a communicator, in rank order: {0,1} and {1,0} are two cliques.
class CliqueKey {
 public:
  CliqueKey() = default;
  explicit CliqueKey(std::vector<DeviceId> devices) : devices_(std::move(devices)) {}

  // Devices 0 to `size` - 1.
  static CliqueKey FirstDevices(int size);

  int size() const { return static_cast<int>(devices_.size()); }
  const std::vector<DeviceId>& devices() const { return devices_; }
  std::optional<RankId> RankOf(DeviceId device) const;

  // "{2,0,1}".
  std::string ToString() const;
  // For messages: "rank 1", or "rank 1 (device 5)" where the two numbers differ.
  std::string DescribeRank(int rank) const;
  // "rank 1, rank 4", and past a few of them, "and 12 more".
  std::string DescribeRanks(std::span<const int> ranks) const;

  friend auto operator<=>(const CliqueKey&, const CliqueKey&) = default;

 private:
  std::vector<DeviceId> devices_;
};

// Tells one set of communicators from every other, also over the same devices. Opaque bytes.
struct CliqueId {
  std::string bytes;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_CLIQUE_H_
