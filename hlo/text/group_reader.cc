#include "xla_like/hlo/text/group_reader.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/elements.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like {
namespace {

Dims Transposed(DimSpan ids, DimSpan dims, DimSpan permutation) {
  Dims result(ids.size());
  TransposeElements(ids.data(), sizeof(int64_t), dims, permutation, result.data());
  return result;
}

// `ids`, as an array of `dims`, grouped along `axes` in that order.
IdLists GroupAlongAxes(DimSpan ids, DimSpan dims, DimSpan axes) {
  Dims permutation = OtherDims(dims.size(), axes);
  permutation.insert(permutation.end(), axes.begin(), axes.end());
  const Dims ordered = Transposed(ids, dims, permutation);
  const int64_t size = Product(SelectDims(dims, axes));
  IdLists groups;
  for (const int64_t* first = ordered.begin(); first != ordered.end(); first += size) {
    groups.emplace_back(first, first + size);
  }
  return groups;
}

IdLists ReadLists(Scanner& in) {
  IdLists groups;
  in.List('{', '}', [&] {
    const Dims ids = in.Integers();
    groups.emplace_back(ids.begin(), ids.end());
  });
  return groups;
}

// "[2,4]<=[8]".
IdLists ReadIotaGroups(Scanner& in) {
  const size_t begin = in.Mark();
  const Dims sizes = in.Integers('[', ']');
  in.Expect("<=");
  const Dims ids = ReadIotaIds(in);
  if (sizes.size() != 2 || DeviceCount(in, begin, sizes) != ids.size()) {
    in.Fail(begin, InvalidArgument("expected [groups,size] for ", ids.size(), " ids, found ",
                                   DimsToString(sizes)));
  }
  return in.ok() ? GroupAlongAxes(ids, sizes, {1}) : IdLists();
}

std::string ReadAxisName(Scanner& in) {
  return in.Peek() == '\'' || in.Peek() == '"' ? in.String() : std::string(in.Name("an axis"));
}

// Cuts the device numbers at the ends of every part, so that each part is one dimension.
IdLists GroupByParts(Scanner& in, size_t offset, DimSpan ids, std::vector<MeshPart> parts) {
  std::erase_if(parts, [](const MeshPart& part) { return part.size == 1; });
  Dims order = IotaDims(parts.size());
  std::ranges::sort(order, {}, [&](int64_t i) { return parts[i].outer; });
  Dims dims;
  Dims axes(parts.size());
  int64_t covered = 1;
  for (int64_t i : order) {
    if (parts[i].outer % covered != 0) {
      in.Fail(offset, InvalidArgument("expected axes that do not overlap, found some that do"));
      return {};
    }
    dims.insert(dims.end(), {parts[i].outer / covered, parts[i].size});
    axes[i] = dims.size() - 1;
    covered = parts[i].outer * parts[i].size;
  }
  dims.push_back(ids.size() / covered);
  return GroupAlongAxes(ids, dims, axes);
}

// "['x'=2,'y'=4], device_ids=(...) {'y'}".
IdLists ReadMeshGroups(Scanner& in) {
  const size_t begin = in.Mark();
  const DeviceMesh mesh = ReadDeviceMesh(in);
  std::vector<MeshPart> parts;
  in.List('{', '}', [&] { parts.push_back(ReadMeshPart(in, mesh.axes, mesh.sizes)); });
  return in.ok() ? GroupByParts(in, begin, mesh.device_ids, std::move(parts)) : IdLists();
}

void SkipGroups(Scanner& in) {
  const bool is_mesh = in.Peek() == 'm';
  in.RawValue();
  if (is_mesh && in.Consume(',') && in.Consume("device_ids") && in.Consume('=')) in.RawValue();
  if (is_mesh) {
    if (in.PeekAdjacent() == ' ' && in.Peek() == '{') in.RawValue();
  } else if (in.Consume("<=")) {
    in.RawValue();
    if (in.Peek() == 'T' && in.Consume("T(")) in.ItemsUntil(')', [&] { in.Integer(); });
  }
}

}  // namespace

int64_t DeviceCount(Scanner& in, size_t offset, DimSpan sizes) {
  int64_t count = 1;
  for (int64_t size : sizes) {
    if (size < 1 || size > kMaxDevices / count || sizes.size() > kMaxRank) {
      in.Fail(offset, InvalidArgument("expected sizes for 1 to ", kMaxDevices, " devices, found ",
                                      DimsToString(sizes)));
      return 0;
    }
    count *= size;
  }
  return count;
}

DeviceMesh ReadDeviceMesh(Scanner& in) {
  const size_t begin = in.Mark();
  DeviceMesh mesh;
  in.List('[', ']', [&] {
    mesh.axes.push_back(ReadAxisName(in));
    in.Expect('=');
    mesh.sizes.push_back(in.Integer());
  });
  const int64_t count = DeviceCount(in, begin, mesh.sizes);
  const size_t end = in.offset();
  if (!in.Consume(',') || !in.ConsumeWord("device_ids")) {
    in.Rewind(end);
    mesh.device_ids = IotaDims(count);
    return mesh;
  }
  in.Expect('=');
  in.Expect('(');
  if (in.Peek() == '[') mesh.device_ids = ReadIotaIds(in);
  in.ItemsUntil(')', [&] { mesh.device_ids.push_back(in.Integer()); });
  if (mesh.device_ids.size() != count) {
    in.Fail(begin,
            InvalidArgument("expected ", count, " device ids, found ", mesh.device_ids.size()));
  }
  return mesh;
}

MeshPart ReadMeshPart(Scanner& in, const std::vector<std::string>& names, DimSpan sizes) {
  const size_t begin = in.Mark();
  const size_t axis = std::ranges::find(names, ReadAxisName(in)) - names.begin();
  if (axis == names.size()) {
    in.Fail(begin, InvalidArgument("expected an axis of the mesh, found ", in.TextSince(begin)));
    return {1, 1};
  }
  MeshPart part = {1, sizes[axis]};
  if (in.Consume(':')) {
    in.Expect('(');
    part.outer = in.Integer();
    in.Expect(')');
    part.size = in.Integer();
    const int64_t covered = DeviceCount(in, begin, {part.outer, part.size});
    if (covered == 0 || sizes[axis] % covered != 0) {
      in.Fail(begin, InvalidArgument("expected a sub-axis that divides ", sizes[axis], ", found ",
                                     in.TextSince(begin)));
      return {1, 1};
    }
  }
  return {part.outer * Product(sizes.first(axis)), part.size, axis};
}

Dims ReadIotaIds(Scanner& in) {
  const size_t begin = in.Mark();
  const Dims dims = in.Integers('[', ']');
  const int64_t count = DeviceCount(in, begin, dims);
  Dims permutation = IotaDims(dims.size());
  if (in.Consume("T(")) {
    permutation.clear();
    in.ItemsUntil(')', [&] { permutation.push_back(in.Integer()); });
  }
  if (!IsPermutation(permutation, dims.size())) {
    in.Fail(begin, InvalidArgument("expected a permutation of ", dims.size(), " dimensions, found ",
                                   DimsToString(permutation)));
  }
  return in.ok() ? Transposed(IotaDims(count), dims, permutation) : Dims();
}

std::shared_ptr<const IdLists> GroupReader::Read(Scanner& in) {
  const size_t begin = in.Mark();
  // A text that was read before ends where skipping it does. Any other is read in full.
  Scanner ahead = in;
  SkipGroups(ahead);
  const absl::string_view skipped = absl::StripTrailingAsciiWhitespace(ahead.TextSince(begin));
  if (const auto known = by_spelling_.find(skipped); ahead.ok() && known != by_spelling_.end()) {
    in.Rewind(begin + skipped.size());
    return known->second;
  }
  IdLists groups = in.Consume("mesh") ? ReadMeshGroups(in)
                   : in.Peek() == '[' ? ReadIotaGroups(in)
                                      : ReadLists(in);
  for (const auto& group : groups) ids_held_ += group.size();
  if (ids_held_ > kMaxGroupIds) {
    in.Fail(begin, InvalidArgument("the module's distinct replica groups hold more than ",
                                   kMaxGroupIds, " ids"));
  }
  if (groups.empty()) return nullptr;
  return by_spelling_[absl::StripTrailingAsciiWhitespace(in.TextSince(begin))] =
             std::make_shared<const IdLists>(std::move(groups));
}

}  // namespace xla_like
