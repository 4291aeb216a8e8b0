// Which devices take part in a collective.

#ifndef XLA_LIKE_HLO_COLLECTIVE_GROUPS_H_
#define XLA_LIKE_HLO_COLLECTIVE_GROUPS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/core/clique.h"
#include "xla_like/core/reduction.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// Device number = replica * partitions + partition.
struct DeviceGrid {
  int replicas = 1;
  int partitions = 1;

  int size() const { return replicas * partitions; }
  DeviceId At(int replica, int partition) const {
    return DeviceId(replica * partitions + partition);
  }
  int ReplicaOf(DeviceId device) const { return device.value() / partitions; }
  int PartitionOf(DeviceId device) const { return device.value() % partitions; }
  bool operator==(const DeviceGrid&) const = default;
};

// What the ids in `replica_groups` and `source_target_pairs` are.
enum class GroupMode : uint8_t {
  kCrossReplica,              // Replicas, within each partition.
  kCrossPartition,            // Partitions, within each replica.
  kCrossReplicaAndPartition,  // Replicas, each with all its partitions.
  kFlattened,                 // Devices.
};

// `instruction` is a collective, a send or a recv, here and below.
GroupMode GroupModeOf(const HloInstruction& instruction);

// The groups, each in rank order. Only a collective-broadcast may leave a device out, which then
// gets zeros. For a collective-permute, send or recv, they are all the devices that ids can name.
absl::StatusOr<std::vector<CliqueKey>> ExpandGroups(const HloInstruction& instruction,
                                                    DeviceGrid grid);

// Checks the groups or pairs of a collective or its `-start`, a send or a recv, without expanding
// them. Returns the number of devices in the first group.
absl::StatusOr<int64_t> CheckGroups(const HloOp& op, DeviceGrid grid);

struct DevicePair {
  DeviceId source;
  DeviceId target;
};

// For a collective-permute, send or recv. No device is a source twice or a target twice.
absl::StatusOr<std::vector<DevicePair>> ExpandPairs(const HloInstruction& instruction,
                                                    DeviceGrid grid);

// Each count is the one given here, else the one in the module's header, else the least that the
// module's groups, pairs, shapes and shardings imply.
absl::StatusOr<DeviceGrid> InferDeviceGrid(const HloModule& module,
                                           std::optional<int> replicas = std::nullopt,
                                           std::optional<int> partitions = std::nullopt);

// The built-in kind that a computation of two scalars is, or kCustom.
ReductionKind MatchReductionKind(const HloComputation& reducer);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_COLLECTIVE_GROUPS_H_
