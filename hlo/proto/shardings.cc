#include "xla_like/hlo/proto/shardings.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/proto/annotations.h"
#include "xla_like/hlo/proto/meshes.h"

namespace xla_like::hlo_proto {
namespace {

namespace sharding = pb::OpSharding;
namespace named = pb::NamedShardingProto;

struct AxisList {
  absl::string_view name;
  const Field& field;
};
constexpr AxisList kAxisLists[] = {{"replicated", named::replicated_axes},
                                   {"unreduced", named::unreduced_axes},
                                   {"manual", named::manual_axes}};

std::vector<std::string> MetadataTexts(Message& in, const Field& field) {
  std::vector<std::string> texts;
  in.Each(field, kMaxTupleElements,
          [&](Message& metadata) { texts.push_back(FieldsText(metadata, " ", false)); });
  return texts;
}

// "mesh['x'=2,'y'=2], [{'x'}, {?}], manual={'y'}".
std::string NamedText(Message& in) {
  const MeshSpeller mesh(in, named::mesh);
  std::vector<std::string> dims;
  in.Each(named::dim_shardings, kMaxRank, [&](Message& dim) {
    std::vector<std::string> axes = mesh.Axes(dim, pb::DimensionSharding::axes);
    if (!dim.Bool(pb::DimensionSharding::is_closed)) axes.emplace_back("?");
    dims.push_back(Braced(axes));
  });
  std::string rest;
  absl::string_view one_word = dims.empty() ? "replicated" : "";
  for (const auto& [name, field] : kAxisLists) {
    const std::vector<std::string> axes = mesh.Axes(in, field);
    if (axes.empty()) continue;
    const bool is_whole_mesh = dims.empty() && rest.empty() && name != "replicated" &&
                               axes.size() == mesh.axis_count() &&
                               !absl::StrContains(Braced(axes), "':(");
    one_word = is_whole_mesh ? name : "";
    absl::StrAppend(&rest, ", ", name, "=", Braced(axes));
  }
  std::string text = mesh.text();
  if (one_word.empty()) {
    absl::StrAppend(&text, ", [", absl::StrJoin(dims, ", "), "]", rest);
  } else if (text.starts_with("mesh")) {
    absl::StrAppend(&text, ", ", one_word);
  }
  const std::vector<std::string> metadata = MetadataTexts(in, named::metadata);
  return metadata.empty() ? text : absl::StrCat(text, ", metadata=", Braced(metadata));
}

// "devices=[2,2]<=[4] last_tile_dim_replicate".
std::string TilesText(Message& in) {
  std::string text = absl::StrCat(
      "devices=[", absl::StrJoin(in.Ints(sharding::tile_assignment_dimensions), ","), "]",
      in.Has(sharding::iota_reshape_dims)
          ? "<=" + IotaText(in, sharding::iota_reshape_dims, sharding::iota_transpose_perm)
          : absl::StrJoin(in.Ints(sharding::tile_assignment_devices, kMaxDevices), ","));
  if (in.Bool(sharding::replicate_on_last_tile_dim)) text += " last_tile_dim_replicate";
  std::vector<std::string> kinds;
  for (int64_t kind : in.Ints(sharding::last_tile_dims)) {
    kinds.emplace_back(in.EnumName(sharding::last_tile_dims, kind));
  }
  return kinds.empty() ? text : absl::StrCat(text, " last_tile_dims=", Braced(kinds));
}

std::string LeafText(Message& in) {
  in.Ignore(sharding::tile_shape);
  if (in.Has(sharding::named_sharding)) {
    Message inner(in, sharding::named_sharding);
    return absl::StrCat("{", NamedText(inner), "}");
  }
  std::string text(in.Enum(sharding::type));
  if (text == "tuple")
    in.Fail(InvalidArgument("expected a flat tuple of shardings, found a nested"));
  if (text == "other") text = TilesText(in);
  // What else a sharding that is not tiled may say of tiles, XLA ignores.
  in.Ignore(sharding::tile_assignment_dimensions);
  const Dims devices = in.Ints(sharding::tile_assignment_devices, kMaxDevices);
  if (text == "maximal") absl::StrAppend(&text, " device=", absl::StrJoin(devices, ","));
  const absl::string_view group_type = in.Enum(sharding::shard_group_type);
  const int64_t group = in.Int(sharding::shard_group_id);
  if (in.Bool(sharding::is_shard_group)) absl::StrAppend(&text, " ", group_type, " ", group);
  if (const auto metadata = MetadataTexts(in, sharding::metadata); !metadata.empty()) {
    absl::StrAppend(&text, " metadata=", metadata.size() == 1 ? metadata[0] : Braced(metadata));
  }
  return absl::StrCat("{", text, "}");
}

// One "{...}", or a list of them.
void EncodeMetadata(Scanner& in, Encoder& out, const Field& field) {
  in.Expect('=');
  const size_t begin = in.Mark();
  const bool is_list = in.Consume('{') && in.Peek() == '{';
  in.Rewind(begin);
  const auto one = [&] { EncodeFields(in, out, field); };
  is_list ? in.List('{', '}', one) : one();
}

void EncodeDimension(Scanner& in, Encoder& out, const DeviceMesh& mesh) {
  bool is_closed = true;
  in.List('{', '}', [&] {
    is_closed = !in.Consume('?');
    if (is_closed) EncodeAxis(in, out, pb::DimensionSharding::axes, mesh);
  });
  out.Int(pb::DimensionSharding::is_closed, is_closed);
}

void EncodeAxisList(Scanner& in, Encoder& out, const DeviceMesh& mesh) {
  const auto* list = std::ranges::find_if(
      kAxisLists, [&](const AxisList& known) { return in.ConsumeWord(known.name); });
  if (list == std::end(kAxisLists)) return in.FailExpecting("replicated, unreduced or manual");
  if (in.Consume('=')) return in.List('{', '}', [&] { EncodeAxis(in, out, list->field, mesh); });
  for (int64_t i = 0; list->name != "replicated" && i < std::ssize(mesh.axes); ++i) {
    out.Nested(list->field, [&] { out.Int(pb::AxisRefProto::mesh_axis_index, i); });
  }
}

void EncodeNamed(Scanner& in, Encoder& out) {
  DeviceMesh mesh;
  if (in.ConsumeWord("mesh")) {
    mesh = ReadDeviceMesh(in);
    EncodeMesh(out, named::mesh, mesh);
  } else {
    in.TryName();
    in.Expect("[device_id=");
    out.Nested(named::mesh, [&] { out.Int(pb::MeshProto::device_ids, in.Integer()); });
    in.Expect(']');
  }
  while (in.Consume(',')) {
    if (in.Peek() == '[') {
      in.List('[', ']',
              [&] { out.Nested(named::dim_shardings, [&] { EncodeDimension(in, out, mesh); }); });
    } else if (in.ConsumeWord("metadata")) {
      EncodeMetadata(in, out, named::metadata);
    } else {
      EncodeAxisList(in, out, mesh);
    }
  }
}

// What follows "devices".
void EncodeTiles(Scanner& in, Encoder& out) {
  in.Expect('=');
  out.Enum(sharding::type, "other");
  out.Ints(sharding::tile_assignment_dimensions, in.Integers('[', ']'));
  if (in.Consume("<=")) {
    const Dims dims = in.Integers('[', ']');
    if (dims.empty())
      in.Fail(in.offset(), InvalidArgument("expected sizes after '<=', found none"));
    out.Ints(sharding::iota_reshape_dims, dims);
    return out.Ints(sharding::iota_transpose_perm,
                    in.Consume('T') ? in.Integers('(', ')') : IotaDims(std::ssize(dims)));
  }
  out.Nested(sharding::tile_assignment_devices, [&] {
    do {
      out.Varint(in.Integer());
    } while (in.Consume(','));
  });
}

void EncodeLeafItem(Scanner& in, Encoder& out) {
  const size_t begin = in.Mark();
  const absl::string_view word = in.Name("a part of a sharding");
  if (in.PeekAdjacent() == '[') {
    in.Rewind(begin);
    out.Nested(sharding::named_sharding, [&] { EncodeNamed(in, out); });
  } else if (word == "devices") {
    EncodeTiles(in, out);
  } else if (word == "device") {
    in.Expect('=');
    out.Int(sharding::tile_assignment_devices, in.Integer());
  } else if (word == "last_tile_dim_replicate") {
    out.Int(sharding::replicate_on_last_tile_dim, 1);
  } else if (word == "last_tile_dims") {
    in.Expect('=');
    in.List('{', '}', [&] { out.Enum(sharding::last_tile_dims, in.Name("a kind of sharding")); });
  } else if (word == "metadata") {
    EncodeMetadata(in, out, sharding::metadata);
  } else if (absl::StartsWith(word, "shard_")) {
    out.Int(sharding::is_shard_group, 1);
    out.Int(sharding::shard_group_id, in.Integer());
    out.Enum(sharding::shard_group_type, word);
  } else {
    out.Enum(sharding::type, word);
  }
}

// What follows the opening brace.
void EncodeLeaf(Scanner& in, Encoder& out) {
  while (in.ok() && !in.Consume('}')) EncodeLeafItem(in, out);
}

}  // namespace

std::string ShardingText(Message& in) {
  if (in.Enum(sharding::type) != "tuple") return LeafText(in);
  std::string text;
  int index = 0;
  in.Each(sharding::tuple_shardings, kMaxTupleElements, [&](Message& leaf) {
    // XLA numbers every fifth.
    if (index > 0)
      absl::StrAppend(&text, index % 5 == 0 ? absl::StrCat(", /*index=", index, "*/") : ", ");
    text += LeafText(leaf);
    ++index;
    if (text.size() > kMaxTextBytes) in.Fail(InvalidArgument("a sharding is too large"));
  });
  return absl::StrCat("{", text, "}");
}

void EncodeSharding(Scanner& in, Encoder& out, const Field& field) {
  in.Expect('{');
  out.Nested(field, [&] {
    if (in.Peek() != '{' && in.Peek() != '}') return EncodeLeaf(in, out);
    out.Enum(sharding::type, "tuple");
    in.ItemsUntil('}', [&] {
      in.Expect('{');
      out.Nested(sharding::tuple_shardings, [&] { EncodeLeaf(in, out); });
    });
  });
}

}  // namespace xla_like::hlo_proto
