#include "xla_like/hlo/proto/groups.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla_like/hlo/proto/meshes.h"

namespace xla_like::hlo_proto {
namespace {

namespace instruction_proto = pb::HloInstructionProto;

std::string ListsText(Message& in, const Field& field) {
  std::string text;
  in.Each(field, kMaxDevices, [&](Message& group) {
    absl::StrAppend(&text, text.empty() ? "" : ",",
                    DimsToString(group.Ints(pb::ReplicaGroup::replica_ids, kMaxDevices)));
  });
  return absl::StrCat("{", text, "}");
}

std::string IotaGroupsText(Message& in) {
  namespace iota = pb::IotaReplicaGroupListProto;
  return absl::StrCat("[", in.Int(iota::num_replica_groups), ",",
                      in.Int(iota::num_devices_per_group),
                      "]<=", IotaText(in, iota::iota_reshape_dims, iota::iota_transpose_perm));
}

std::string MeshGroupsText(Message& in) {
  const MeshSpeller mesh(in, pb::MeshAxesReplicaGroupListProto::mesh);
  return absl::StrCat(mesh.text(), " {",
                      absl::StrJoin(mesh.Axes(in, pb::MeshAxesReplicaGroupListProto::axes), ","),
                      "}");
}

std::string DeviceListText(Message& in) {
  namespace list = pb::CollectiveDeviceListProto;
  if (!in.IsSet(list::iota_replica_group_list)) return ListsText(in, list::replica_groups);
  Message iota(in, list::iota_replica_group_list);
  return IotaGroupsText(iota);
}

struct Encoding {
  const Field& field;
  std::string (*text)(Message&);
};
constexpr Encoding kEncodings[] = {
    {instruction_proto::collective_device_list, DeviceListText},
    {instruction_proto::iota_collective_device_list, IotaGroupsText},
    {instruction_proto::mesh_axes_replica_group_list, MeshGroupsText}};

}  // namespace

std::shared_ptr<const IdLists> GroupDecoder::Decode(Message& instruction) {
  // As in XLA, the oldest field comes first.
  if (instruction.Has(instruction_proto::replica_groups)) {
    for (const Encoding& encoding : kEncodings) instruction.Ignore(encoding.field);
    return Expand(ListsText(instruction, instruction_proto::replica_groups), instruction);
  }
  for (const auto& [field, text] : kEncodings) {
    if (!instruction.IsSet(field)) continue;
    const auto [entry, is_new] = by_bytes_.try_emplace({field.number, instruction.Embedded(field)});
    if (is_new) {
      Message in(instruction, field);
      entry->second = Expand(text(in), instruction);
    }
    return entry->second;
  }
  return nullptr;
}

std::shared_ptr<const IdLists> GroupDecoder::Expand(std::string text, Message& instruction) {
  Scanner in(texts_.emplace_back(SourceText{"replica_groups", std::move(text)}));
  std::shared_ptr<const IdLists> groups = reader_.Read(in);
  instruction.Fail(in.status());
  return groups;
}

void EncodeGroups(Encoder& instruction, const IdLists* groups) {
  instruction.Nested(instruction_proto::collective_device_list, [&] {
    for (size_t i = 0; groups != nullptr && i < groups->size(); ++i) {
      instruction.Nested(pb::CollectiveDeviceListProto::replica_groups,
                         [&] { instruction.Ints(pb::ReplicaGroup::replica_ids, (*groups)[i]); });
    }
  });
}

}  // namespace xla_like::hlo_proto
