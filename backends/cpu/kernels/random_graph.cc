#include "xla_like/backends/cpu/kernels/random_graph.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_join.h"
#include "xla_like/backends/cpu/kernels/test_support.h"

namespace xla_like::kernels {
namespace {

using absl::StrCat;

struct Array {
  std::string name;
  Dims dims;
  std::vector<int32_t> values;
  bool is_used = false;

  int64_t rank() const { return static_cast<int64_t>(dims.size()); }
  int32_t At(DimSpan index) const { return values[PositionOf(index, dims)]; }
  Shape shape() const { return {ElementType::kS32, dims}; }
  Literal literal() const {
    Literal result(shape());
    std::copy_n(reinterpret_cast<const std::byte*>(values.data()), shape().byte_size(),
                result.mutable_bytes().data());
    return result;
  }
};

class RandomGraph {
 public:
  explicit RandomGraph(int seed) : random_(seed) {
    // The large sizes span several tiles, and have their joins fused.
    const Dims sizes[] = {{7}, {5, 3}, {4, 1, 6}, {2100}, {41, 70}, {3, 300, 2}, {35, 260}};
    Parameter(sizes[seed % std::size(sizes)]);
    for (int64_t steps = 4 + Below(12); steps > 0; --steps) {
      Array& x = arrays_[arrays_.size() - 1 - Below(std::min<int64_t>(arrays_.size(), 3))];
      x.is_used = true;
      Grow(Array(x));
    }
  }

  RandomFusion Finish() {
    std::vector<std::string> shapes, names;
    std::vector<Literal> expected;
    for (const Array& array : arrays_) {
      if (array.is_used && Below(6) != 0) continue;
      shapes.push_back(array.shape().ToString());
      names.push_back(array.name);
      expected.push_back(array.literal());
    }
    return {
        StrCat("sum { a = s32[] parameter(0) b = s32[] parameter(1) ROOT c = s32[] add(a, b) }\n",
               "ENTRY e {\n", text_, "ROOT r = (", absl::StrJoin(shapes, ", "), ") tuple(",
               absl::StrJoin(names, ", "), ")\n}"),
        arguments_, expected};
  }

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Array Add(const Dims& dims, const std::string& op, const std::function<int32_t(Dims)>& element) {
    Array array = {StrCat("v", arrays_.size()), dims};
    Dims index(dims.size(), 0);
    do {
      array.values.push_back(element(index));
    } while (NextIndex(index, dims));
    absl::StrAppend(&text_, array.name, " = ", array.shape().ToString(), " ", op, "\n");
    return arrays_.emplace_back(std::move(array));
  }

  Array Parameter(const Dims& dims) {
    Array array = Add(dims, StrCat("parameter(", arguments_.size(), ")"),
                      [&](const Dims&) { return Below(9) - 2; });
    arguments_.push_back(array.literal());
    return array;
  }

  // An operand of these dimensions: an earlier value, an iota or a broadcast.
  Array Like(const Dims& dims) {
    Array* found = nullptr;
    for (Array& array : arrays_) found = array.dims == dims && Below(2) == 0 ? &array : found;
    if (found == nullptr) {
      Dims kept;
      for (int64_t i = 0; i < dims.size(); ++i) {
        if (Below(2) == 0) kept.push_back(i);
      }
      if (kept.size() == 1 && Below(2) == 0) {
        Add(dims, StrCat("iota(), iota_dimension=", kept[0]), [&](Dims i) { return i[kept[0]]; });
      } else {
        const Array x = Parameter(SelectDims(dims, kept));
        arrays_.back().is_used = true;
        Add(dims, StrCat("broadcast(", x.name, "), dimensions=", DimsToString(kept)),
            [&](const Dims& i) { return x.At(SelectDims(i, kept)); });
      }
      found = &arrays_.back();
    }
    found->is_used = true;
    return *found;
  }

  void Grow(const Array& x) {
    const int64_t choice = x.rank() == 0 ? 0 : Below(14);
    const int64_t axis = x.rank() == 0 ? 0 : Below(x.rank());
    if (choice < 5) return Combine(x, Like(x.dims));
    if (choice < 7) return Slice(x, axis);
    if (choice == 7) return Join(x, axis);
    if (choice == 8) return Pad(x, axis);
    if (choice == 9) return Reorder(x, axis);
    if (choice == 10) return Reshape(x, axis);
    return choice == 11 ? SliceDynamically(x, axis) : Reduce(x, axis);
  }

  void Combine(const Array& x, const Array& y) {
    const bool subtracts = Below(2) == 0;
    Add(x.dims, StrCat(subtracts ? "subtract(" : "xor(", x.name, ", ", y.name, ")"),
        [&](const Dims& i) {
          return subtracts ? 0u + x.At(i) - y.At(i) : 0u + (x.At(i) ^ y.At(i));
        });
  }

  void Slice(const Array& x, int64_t axis) {
    const int64_t start = Below(std::min<int64_t>(x.dims[axis], 3)), step = Below(4) == 0 ? 2 : 1;
    Dims dims = x.dims;
    dims[axis] = std::max<int64_t>((dims[axis] - 2) / step, 1);
    std::vector<std::string> bounds;
    for (const int64_t size : dims) bounds.push_back(StrCat("[0:", size, "]"));
    bounds[axis] = StrCat("[", start, ":", start + (dims[axis] - 1) * step + 1, ":", step, "]");
    Add(dims, StrCat("slice(", x.name, "), slice={", absl::StrJoin(bounds, ","), "}"), [&](Dims i) {
      i[axis] = start + i[axis] * step;
      return x.At(i);
    });
  }

  void Join(const Array& x, int64_t axis) {
    Dims dims = x.dims;
    const int64_t first = dims[axis] = 1 + Below(2);
    const Array y = Like(dims);
    dims[axis] += x.dims[axis];
    Add(dims, StrCat("concatenate(", y.name, ", ", x.name, "), dimensions={", axis, "}"),
        [&](Dims i) {
          if (i[axis] < first) return y.At(i);
          i[axis] -= first;
          return x.At(i);
        });
  }

  void Pad(const Array& x, int64_t axis) {
    const int64_t low = Below(4) - 1, high = 1 + Below(2), step = Below(4) == 0 ? 2 : 1;
    const Array value = Like({});
    Dims dims = x.dims;
    dims[axis] = low + (dims[axis] - 1) * step + 1 + high;
    std::vector<std::string> padding(dims.size(), "0_0_0");
    padding[axis] = StrCat(low, "_", high, "_", step - 1);
    Add(dims, StrCat("pad(", x.name, ", ", value.name, "), padding=", absl::StrJoin(padding, "x")),
        [&](Dims i) {
          const int64_t place = i[axis] - low;
          i[axis] = place / step;
          return place >= 0 && place % step == 0 && i[axis] < x.dims[axis] ? x.At(i) : value.At({});
        });
  }

  void Reorder(const Array& x, int64_t axis) {
    Dims order = IotaDims(x.rank());
    std::shuffle(order.begin(), order.end(), random_);
    if (Below(2) == 0) {
      Add(SelectDims(x.dims, order),
          StrCat("transpose(", x.name, "), dimensions=", DimsToString(order)),
          [&](const Dims& i) { return x.At(SelectDims(i, InversePermutation(order))); });
      return;
    }
    Add(x.dims, StrCat("reverse(", x.name, "), dimensions={", axis, "}"), [&](Dims i) {
      i[axis] = x.dims[axis] - 1 - i[axis];
      return x.At(i);
    });
  }

  void Reshape(const Array& x, int64_t axis) {
    Dims dims = Below(3) == 0 ? Dims{Product(x.dims)} : x.dims;
    axis %= static_cast<int64_t>(dims.size());
    int64_t factor = 1 + Below(7);
    while (dims[axis] % factor != 0) --factor;
    dims[axis] /= factor;
    dims.insert(dims.begin() + axis, factor);
    Add(dims, StrCat("reshape(", x.name, ")"),
        [&](const Dims& i) { return x.values[PositionOf(i, dims)]; });
  }

  void SliceDynamically(const Array& x, int64_t axis) {
    Dims dims = x.dims;
    dims[axis] = std::max<int64_t>(dims[axis] - 3, 1);
    const Array start = Like({});
    const int64_t first = std::clamp<int64_t>(start.At({}), 0, x.dims[axis] - dims[axis]);
    const std::string starts = absl::StrJoin(std::vector(dims.size(), start.name), ", ");
    if (Below(2) == 0) {
      Add(dims,
          StrCat("dynamic-slice(", x.name, ", ", starts,
                 "), dynamic_slice_sizes=", DimsToString(dims)),
          [&](Dims i) {
            i[axis] += first;
            return x.At(i);
          });
      return;
    }
    const Array update = Like(dims);
    Add(x.dims, StrCat("dynamic-update-slice(", x.name, ", ", update.name, ", ", starts, ")"),
        [&](Dims i) {
          if (i[axis] < first || i[axis] >= first + dims[axis]) return x.At(i);
          i[axis] -= first;
          return update.At(i);
        });
  }

  void Reduce(const Array& x, int64_t axis) {
    const Dims kept = OtherDims(x.rank(), {axis}, {Below(x.rank())});
    const Dims dims = SelectDims(x.dims, kept);
    const Array initial = Like({});
    std::vector<uint32_t> sums(Product(dims), initial.At({}));
    Dims index(x.dims.size(), 0);
    do {
      sums[PositionOf(SelectDims(index, kept), dims)] += x.At(index);
    } while (NextIndex(index, x.dims));
    Add(dims,
        StrCat("reduce(", x.name, ", ", initial.name,
               "), to_apply=sum, dimensions=", DimsToString(OtherDims(x.rank(), kept))),
        [&](const Dims& i) { return sums[PositionOf(i, dims)]; });
  }

  std::mt19937 random_;
  std::vector<Array> arrays_;
  std::vector<Literal> arguments_;
  std::string text_;
};

}  // namespace

RandomFusion MakeRandomFusion(int seed) { return RandomGraph(seed).Finish(); }

}  // namespace xla_like::kernels
