// Reads how shardings lay an array over the partitions, in XLA's notation and in Shardy's.

#ifndef XLA_LIKE_HLO_TEXT_SHARDING_READER_H_
#define XLA_LIKE_HLO_TEXT_SHARDING_READER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/hlo/module.h"
#include "xla_like/hlo/text/group_reader.h"

namespace xla_like {

// An array cut into equal tiles. The default leaves it whole on every partition.
struct TileAssignment {
  Dims tiles;              // For each dimension, how many.
  Dims tile_of_partition;  // Tiles are numbered row-major.

  bool is_whole() const { return tiles.empty(); }
  bool operator==(const TileAssignment&) const = default;
};

// "{devices=[2,1,2]<=[4] last_tile_dim_replicate}", "{mesh['x'=2,'y'=2], [{'x'}, {}]}", or a tuple
// of such: one for each leaf. Nullopt stands for `{unknown}`.
absl::StatusOr<std::vector<std::optional<TileAssignment>>> ReadXlaSharding(absl::string_view text);

// The meshes that a module's header names.
class ShardyMeshes {
 public:
  static absl::StatusOr<ShardyMeshes> Of(const HloModule& module);

  bool empty() const { return meshes_.empty(); }
  // Of the largest mesh.
  int64_t device_count() const;

  // "#sdy.sharding<@mesh, [{"x"}, {}]>" or "#sdy.sharding_per_value<[...]>". Given the text
  // "#sdy<manual_axes{"x"}>", other axes than those are ignored.
  absl::StatusOr<std::vector<TileAssignment>> ReadSharding(
      absl::string_view text, const std::string* manual_axes = nullptr) const;

  struct Mesh : DeviceMesh {
    std::string name;
  };

 private:
  std::vector<Mesh> meshes_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_SHARDING_READER_H_
