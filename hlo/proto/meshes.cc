#include "xla_like/hlo/proto/meshes.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"

namespace xla_like::hlo_proto {
namespace {

// A proto refers to an axis by number, where its text repeats the name.
constexpr size_t kMaxAxisNameBytes = 1024;

std::string DeviceOrderText(Message& mesh) {
  if (!mesh.IsSet(pb::MeshProto::iota_transform)) {
    return absl::StrJoin(mesh.Ints(pb::MeshProto::device_ids, kMaxDevices), ",");
  }
  mesh.Ignore(pb::MeshProto::device_ids);
  Message iota(mesh, pb::MeshProto::iota_transform);
  return IotaText(iota, pb::IotaTransform::reshape_dims, pb::IotaTransform::transpose_perm);
}

}  // namespace

std::string IotaText(Message& in, const Field& dims, const Field& permutation) {
  std::string text = absl::StrCat("[", absl::StrJoin(in.Ints(dims), ","), "]");
  const Dims order = in.Ints(permutation);
  if (order != IotaDims(std::ssize(order))) {
    absl::StrAppend(&text, "T(", absl::StrJoin(order, ","), ")");
  }
  return text;
}

MeshSpeller::MeshSpeller(Message& parent, const Field& field) {
  Message mesh(parent, field);
  std::string axes;
  mesh.Each(pb::MeshProto::axes, kMaxRank, [&](Message& axis) {
    const absl::string_view name = axis.Bytes(pb::MeshAxis::name);
    if (name.size() > kMaxAxisNameBytes) {
      return axis.Fail(InvalidArgument("an axis has a name of over ", kMaxAxisNameBytes, " bytes"));
    }
    names_.push_back(absl::StrCat("'", absl::CEscape(name), "'"));
    absl::StrAppend(&axes, axes.empty() ? "" : ",", names_.back(), "=",
                    axis.Int(pb::MeshAxis::size));
  });
  const std::string order = DeviceOrderText(mesh);
  text_ = order.empty()  ? absl::StrCat("mesh[", axes, "]")
          : axes.empty() ? absl::StrCat("single_device[device_id=", order, "]")
                         : absl::StrCat("mesh[", axes, "], device_ids=(", order, ")");
}

std::vector<std::string> MeshSpeller::Axes(Message& in, const Field& field) const {
  std::vector<std::string> texts;
  in.Each(field, kMaxRank, [&](Message& axis) {
    const int64_t index = axis.Int(pb::AxisRefProto::mesh_axis_index);
    if (index < 0 || index >= axis_count()) {
      return axis.Fail(InvalidArgument("expected an axis of ", text_, ", found number ", index));
    }
    texts.push_back(names_[index]);
    if (!axis.Has(pb::AxisRefProto::sub_axis_info)) return;
    Message part(axis, pb::AxisRefProto::sub_axis_info);
    absl::StrAppend(&texts.back(), ":(", part.Int(pb::SubAxis::pre_size), ")",
                    part.Int(pb::SubAxis::size));
  });
  return texts;
}

void EncodeMesh(Encoder& out, const Field& field, const DeviceMesh& mesh) {
  out.Nested(field, [&] {
    for (size_t i = 0; i < mesh.axes.size(); ++i) {
      out.Nested(pb::MeshProto::axes, [&] {
        out.Bytes(pb::MeshAxis::name, mesh.axes[i]);
        out.Int(pb::MeshAxis::size, mesh.sizes[i]);
      });
    }
    if (mesh.device_ids != IotaDims(std::ssize(mesh.device_ids))) {
      out.Ints(pb::MeshProto::device_ids, mesh.device_ids);
    }
  });
}

void EncodeAxis(Scanner& in, Encoder& out, const Field& field, const DeviceMesh& mesh) {
  const MeshPart part = ReadMeshPart(in, mesh.axes, mesh.sizes);
  if (!in.ok()) return;
  out.Nested(field, [&] {
    out.Int(pb::AxisRefProto::mesh_axis_index, static_cast<int64_t>(part.axis));
    if (part.size == mesh.sizes[part.axis]) return;
    out.Nested(pb::AxisRefProto::sub_axis_info, [&] {
      out.Int(pb::SubAxis::pre_size, part.outer / Product(DimSpan(mesh.sizes).first(part.axis)));
      out.Int(pb::SubAxis::size, part.size);
    });
  });
}

}  // namespace xla_like::hlo_proto
