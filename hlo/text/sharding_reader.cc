#include "xla_like/hlo/text/sharding_reader.h"

#include <algorithm>

#include "xla_like/core/status.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like {
namespace {

using Mesh = ShardyMeshes::Mesh;

TileAssignment Normalized(const TileAssignment& tiling) {
  return Product(tiling.tiles) == 1 ? TileAssignment() : tiling;
}

// A few bytes of text can stand for a million devices.
void CountDevices(Scanner& in, DimSpan devices, int64_t& total) {
  total += std::ssize(devices);
  if (total <= kMaxPlacedDevices) return;
  in.Fail(in.offset(), InvalidArgument("expected shardings that place at most ", kMaxPlacedDevices,
                                       " devices in all, found more"));
}

// What follows "devices=".
TileAssignment ReadTileAssignment(Scanner& in) {
  const size_t begin = in.Mark();
  Dims tiles = in.Integers('[', ']');
  const int64_t count = DeviceCount(in, begin, tiles);
  Dims devices;
  if (in.Consume("<=")) {
    devices = ReadIotaIds(in);
  } else {
    do {
      devices.push_back(in.Integer());
    } while (in.Consume(','));
  }
  size_t extra_dims = in.ConsumeWord("last_tile_dim_replicate") ? 1 : 0;
  if (in.ConsumeWord("last_tile_dims")) {
    in.Expect('=');
    in.List('{', '}', [&] { extra_dims += !in.Name("a kind of sharding").empty(); });
  }
  if (!IsPermutation(devices, count) || extra_dims > tiles.size()) {
    in.Fail(begin, InvalidArgument("expected each of ", count, " devices once"));
  }
  if (!in.ok()) return {};
  tiles.resize(tiles.size() - extra_dims);
  Dims tile_of_partition = InversePermutation(devices);
  for (int64_t& tile : tile_of_partition) tile /= count / Product(tiles);
  return Normalized({tiles, tile_of_partition});
}

// `[{"x", "y"}, {?}p1]`.
TileAssignment ReadTilesOnMesh(Scanner& in, const DeviceMesh& mesh,
                               const std::optional<std::vector<std::string>>& manual_axes) {
  const int64_t count = std::ssize(mesh.device_ids);
  TileAssignment tiling = {{}, Dims(count)};
  int64_t tile_count = 1;
  const auto read_axis = [&] {
    if (in.Consume('?')) return;
    const MeshPart part = ReadMeshPart(in, mesh.axes, mesh.sizes);
    if (!in.ok() || (manual_axes && !std::ranges::count(*manual_axes, mesh.axes[part.axis])))
      return;
    tiling.tiles.back() *= part.size;
    if (tile_count *= part.size; tile_count > count) return in.FailExpecting("each axis once");
    for (int64_t i = 0; i < count; ++i) {
      int64_t& tile = tiling.tile_of_partition[mesh.device_ids[i]];
      tile = tile * part.size + i / (count / part.outer / part.size) % part.size;
    }
  };
  in.List('[', ']', [&] {
    tiling.tiles.push_back(1);
    in.List('{', '}', read_axis);
    in.Run("");  // A priority.
  });
  return in.ok() ? Normalized(tiling) : TileAssignment();
}

void RefuseUnreduced(Scanner& in) {
  if (!in.ConsumeWord("unreduced")) return;
  in.Fail(in.Mark(), Unimplemented("a sharding with unreduced axes is not supported"));
}

void CheckEachDeviceOnce(Scanner& in, size_t offset, const DeviceMesh& mesh) {
  if (!in.ok() || IsPermutation(mesh.device_ids, Product(mesh.sizes))) return;
  in.Fail(offset, InvalidArgument("expected each of ", Product(mesh.sizes), " devices once"));
}

// What follows "mesh": `['x'=2,'y'=2], [{'x'}, {}], manual={'y'}`, or one word after the mesh.
TileAssignment ReadNamedSharding(Scanner& in) {
  const size_t begin = in.Mark();
  const DeviceMesh mesh = ReadDeviceMesh(in);
  CheckEachDeviceOnce(in, begin, mesh);
  TileAssignment tiling;
  while (in.Consume(',')) {
    RefuseUnreduced(in);
    if (in.Peek() == '[') {
      tiling = ReadTilesOnMesh(in, mesh, std::nullopt);
    } else if (!in.Name("a list of axes").empty() && in.Consume('=')) {
      in.RawValue();
    }
  }
  return tiling;
}

// What follows the opening brace.
std::optional<TileAssignment> ReadLeafSharding(Scanner& in) {
  std::optional<TileAssignment> tiling = TileAssignment();
  if (in.ConsumeWord("unknown")) tiling.reset();
  if (in.ConsumeWord("mesh")) tiling = ReadNamedSharding(in);
  if (in.ConsumeWord("devices") && in.Consume('=')) tiling = ReadTileAssignment(in);
  while (in.ok() && !in.Consume('}')) {
    if (!in.Consume('=')) in.RawValue();
  }
  return tiling;
}

// `<["x"=2, "y"=4], device_ids=[...]>`.
Mesh ReadMesh(Scanner& in) {
  Mesh mesh;
  const size_t begin = in.Mark();
  in.Expect('<');
  in.List('[', ']', [&] {
    mesh.axes.push_back(in.String());
    in.Expect('=');
    mesh.sizes.push_back(in.Integer());
  });
  const int64_t count = DeviceCount(in, begin, mesh.sizes);
  mesh.device_ids = IotaDims(count);
  if (in.Consume(',') && in.Consume("device_ids") && in.Consume('=')) {
    const Dims ids = in.Integers('[', ']');
    // A mesh without axes names the one device that holds a value.
    if (!mesh.axes.empty()) mesh.device_ids = ids;
  }
  CheckEachDeviceOnce(in, begin, mesh);
  in.Expect('>');
  return mesh;
}

Mesh ReadMeshOrItsName(Scanner& in, const std::vector<Mesh>& meshes) {
  if (in.Consume("mesh")) return ReadMesh(in);
  const size_t begin = in.Mark();
  in.Expect('@');
  const auto found = std::ranges::find(meshes, in.Name("a mesh"), &Mesh::name);
  if (found != meshes.end()) return *found;
  in.Fail(begin, InvalidArgument("expected a mesh that the module's header names"));
  return {};
}

// `<@mesh, [{"x", "y"}, {?}p1], replicated={...}>`.
TileAssignment ReadValueSharding(Scanner& in, const std::vector<Mesh>& meshes,
                                 const std::optional<std::vector<std::string>>& manual_axes) {
  in.Expect('<');
  const Mesh mesh = ReadMeshOrItsName(in, meshes);
  in.Expect(',');
  const TileAssignment tiling = ReadTilesOnMesh(in, mesh, manual_axes);
  while (in.Consume(',')) {
    RefuseUnreduced(in);
    in.Name("a list of axes");
    in.Expect('=');
    in.List('{', '}', [&] { ReadMeshPart(in, mesh.axes, mesh.sizes); });
  }
  in.Expect('>');
  return in.ok() ? tiling : TileAssignment();
}

absl::StatusOr<std::vector<std::string>> ReadManualAxes(const std::string& text) {
  const SourceText source = {"manual_axes", text};
  Scanner in(source);
  std::vector<std::string> axes;
  in.Expect("#sdy<manual_axes");
  in.List('{', '}', [&] { axes.push_back(in.String()); });
  XL_RETURN_IF_ERROR(in.status());
  return axes;
}

// The value of `xla.sdy.meshes` among the module's frontend attributes, or nothing.
std::string MeshesText(const HloModule& module) {
  for (const auto& [name, value] : module.header().others) {
    if (name != "frontend_attributes") continue;
    const SourceText source = {name, value};
    Scanner in(source);
    std::string meshes;
    in.List('{', '}', [&] {
      const bool wanted = in.Name("a name") == "xla.sdy.meshes";
      in.Expect('=');
      std::string text = in.StringOrRawValue();
      if (wanted) meshes = std::move(text);
    });
    return meshes;
  }
  return "";
}

}  // namespace

absl::StatusOr<std::vector<std::optional<TileAssignment>>> ReadXlaSharding(absl::string_view text) {
  const SourceText source = {"sharding", std::string(text)};
  Scanner in(source);
  std::vector<std::optional<TileAssignment>> leaves;
  in.Expect('{');
  if (in.Peek() == '{' || in.Peek() == '}') {
    int64_t devices = 0;
    in.ItemsUntil('}', [&] {
      in.Expect('{');
      leaves.push_back(ReadLeafSharding(in));
      if (leaves.back()) CountDevices(in, leaves.back()->tile_of_partition, devices);
    });
  } else {
    leaves.push_back(ReadLeafSharding(in));
  }
  XL_RETURN_IF_ERROR(in.status());
  return leaves;
}

absl::StatusOr<ShardyMeshes> ShardyMeshes::Of(const HloModule& module) {
  ShardyMeshes result;
  const SourceText source = {"xla.sdy.meshes", MeshesText(module)};
  Scanner in(source);
  if (in.AtEnd()) return result;
  int64_t devices = 0;
  in.List('{', '}', [&] {
    const absl::string_view name = in.Name("a mesh");
    in.Expect('=');
    in.Expect("#sdy.mesh");
    result.meshes_.emplace_back(ReadMesh(in)).name = std::string(name);
    CountDevices(in, result.meshes_.back().device_ids, devices);
  });
  XL_RETURN_IF_ERROR(in.status());
  return result;
}

int64_t ShardyMeshes::device_count() const {
  int64_t count = 1;
  for (const Mesh& mesh : meshes_) count = std::max<int64_t>(count, mesh.device_ids.size());
  return count;
}

absl::StatusOr<std::vector<TileAssignment>> ShardyMeshes::ReadSharding(
    absl::string_view text, const std::string* manual_axes) const {
  std::optional<std::vector<std::string>> axes;
  if (manual_axes != nullptr) {
    XL_ASSIGN_OR_RETURN(axes, ReadManualAxes(*manual_axes));
  }
  const SourceText source = {"xla.sdy.sharding", std::string(text)};
  Scanner in(source);
  std::vector<TileAssignment> tilings;
  int64_t devices = 0;
  const auto read_value = [&] {
    tilings.push_back(ReadValueSharding(in, meshes_, axes));
    CountDevices(in, tilings.back().tile_of_partition, devices);
  };
  in.Expect("#sdy.sharding");
  if (in.Consume("_per_value<")) {
    in.List('[', ']', read_value);
  } else {
    read_value();
  }
  XL_RETURN_IF_ERROR(in.status());
  return tilings;
}

}  // namespace xla_like
