// Scatter. Updates that may collide are sorted by where they go, and then applied in their order,
// so that floats need no atomics, and every run gives the same bits.

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "xla_like/backends/common/array_layout.h"
#include "xla_like/backends/common/elemental/elementwise.h"
#include "xla_like/backends/gpu/kernels/codegen/loop.h"
#include "xla_like/backends/gpu/kernels/codegen/scalar_code.h"
#include "xla_like/backends/gpu/kernels/ops/merge_sort.h"
#include "xla_like/backends/gpu/kernels/ops/operations.h"
#include "xla_like/core/alignment.h"

namespace xla_like::kernels::cuda {
namespace {

using absl::StrCat;

constexpr int64_t kMinChunk = 64;

// Dimensions of the updates, with their strides in elements of each array.
struct Axes {
  void Add(int64_t size, int64_t update, int64_t target, int64_t index = 0) {
    dims.push_back(size);
    in_updates.push_back(update);
    in_operand.push_back(target);
    in_indices.push_back(index);
  }

  Dims dims, in_updates, in_operand, in_indices;
};

// A window may partly overlap another along a dimension that is indexed. So such a dimension counts
// among the entries of device/scatter.cuh, after the batch, and the others make up a row.
class ScatterCompiler {
 public:
  ScatterCompiler(const HloInstruction& scatter, GpuKernel& kernel)
      : scatter_(scatter),
        numbers_(scatter.indexing()),
        types_(TypesOf(scatter.shape())),
        operand_(scatter.operand(0)->shape()),
        indices_(scatter.operand(count())->shape()),
        updates_(scatter.operand(count() + 1)->shape()),
        strides_(RowMajorStrides(operand_.dims())),
        window_(operand_.rank(), 1),
        kernel_(kernel) {
    AddBatchAxes();
    windows_ = Product(entries_.dims);
    AddWindowAxes();
    ChooseWidth();
  }

  void Compile() {
    for (int i = 0; i < count(); ++i) {
      kernel_.AddCopy(Place::Operand(i), Place::Result(i),
                      scatter_.operand(i)->shape().byte_size());
      kernel_.AllowOverwrite(i, i);
    }
    if (updates_.element_count() == 0) return;
    const int64_t entries = Product(entries_.dims);
    const std::optional<LaneOp> op = AssociativeOp(*scatter_.to_apply());
    is_atomic_ = op == LaneOp::kAdd && IsInteger(types_[0]) && BitWidth(types_[0]) >= 32;
    if (windows_ == 1 || numbers_.unique_indices || is_atomic_)
      return Launch("ScatterUnique", entries, {});

    const Place sorted = SortEntries();
    chunk_ = std::max(kMinChunk, PowerOfTwoFor(static_cast<int64_t>(std::sqrt(entries))) / 2);
    if (!op || entries < 4 * chunk_)
      return Launch("ScatterSorted", entries, {sorted, std::nullopt});
    const Place chunks =
        kernel_.ReserveScratch(entries / chunk_ * Product(row_.dims) * RecordBytes(types_));
    Launch("FoldChunks", entries / chunk_, {sorted, chunks});
    Launch("ScatterSorted", entries, {sorted, chunks});
  }

 private:
  int count() const { return static_cast<int>(types_.size()); }
  int64_t units() const { return Product(row_.dims) / width_; }
  int64_t reach() const {
    return std::max({operand_.element_count(), updates_.element_count(), indices_.element_count()});
  }

  void AddBatchAxes() {
    const Dims update_strides = RowMajorStrides(updates_.dims()),
               index_strides = RowMajorStrides(indices_.dims());
    Dims batching(indices_.rank(), 0);
    for (size_t i = 0; i < numbers_.indices_batching_dims.size(); ++i) {
      batching[numbers_.indices_batching_dims[i]] = strides_[numbers_.operand_batching_dims[i]];
    }
    int64_t in_indices = 0;
    for (const int64_t dimension : OtherDims(updates_.rank(), numbers_.window_dims)) {
      if (in_indices == numbers_.index_vector_dim) ++in_indices;
      entries_.Add(updates_.dim(dimension), update_strides[dimension], batching[in_indices],
                   index_strides[in_indices]);
      ++in_indices;
    }
  }

  void AddWindowAxes() {
    const Dims update_strides = RowMajorStrides(updates_.dims());
    const Dims spanned =
        OtherDims(operand_.rank(), numbers_.collapsed_dims, numbers_.operand_batching_dims);
    for (size_t i = 0; i < spanned.size(); ++i) {
      const int64_t size = window_[spanned[i]] = updates_.dim(numbers_.window_dims[i]);
      const bool moves =
          std::ranges::count(numbers_.index_map, spanned[i]) > 0 && size < operand_.dim(spanned[i]);
      if (size != 1)
        (moves ? entries_ : row_)
            .Add(size, update_strides[numbers_.window_dims[i]], strides_[spanned[i]]);
    }
  }

  void ChooseWidth() {
    if (row_.dims.empty() || row_.in_updates.back() != 1 || row_.in_operand.back() != 1 ||
        std::min(operand_.element_count(), updates_.element_count()) < kCacheLineBytes) {
      return;
    }
    int64_t widest = 2;
    for (const ElementType type : types_) widest = std::max(widest, ByteWidth(type));
    width_ = count() <= 2 ? kVectorBytes / widest : 1;
    while (row_.dims.back() % width_ != 0 || operand_.dims().back() % width_ != 0) width_ /= 2;
  }

  void DefineKeys(KernelSource& source) const {
    source.Add(R"(using Key = u$0;
struct alignas(2 * sizeof(Key)) Record { Key key, entry; };
XL_INLINE bool Precedes(Record a, Record b) { return a.key < b.key; }
XL_INLINE Key FindKey(Arrays p, Key entry) {)",
               OffsetType(reach()));
    const std::vector<std::string> at = CoordinatesOf("entry", entries_.dims);
    source.Add("Key key = $0;\nbool is_inside = true;", OffsetAt(at, entries_.in_operand, "Key"));
    const int64_t step = JoinDims(RowMajorStrides(indices_.dims()), {0})[numbers_.index_vector_dim];
    for (int64_t i = 0; i < numbers_.index_map.size(); ++i) {
      const int64_t dimension = numbers_.index_map[i];
      const std::string position =
          StrCat(OffsetAt(at, entries_.in_indices, "Key"), " + ", i * step);
      // A negative index becomes too high.
      source.Add("const uint64 start$0 = $1;\nis_inside &= start$0 <= $2;\nkey += start$0 * $3;", i,
                 ElementAt(source, Place::Operand(count()), indices_.type(), position),
                 operand_.dim(dimension) - window_[dimension], strides_[dimension]);
    }
    source.Add("return is_inside ? key : ~Key(0);\n}");
  }

  Place SortEntries() {
    const int64_t entries = Product(entries_.dims), bytes = OffsetType(reach()) == "int32" ? 8 : 16;
    const Place sorted = kernel_.ReserveScratch(entries * bytes);
    AddMergeSort({1, entries, entries, bytes, [&](KernelSource& source) { DefineKeys(source); },
                  [](KernelSource& source) { source.Add("return {FindKey(p, i), Key(i)};"); },
                  [&](KernelSource& source) {
                    source.Add("(&At<Record>($0))[i] = record;", source.Address(sorted));
                  }},
                 kernel_);
    return sorted;
  }

  std::string VectorAt(KernelSource& source, Place array, int i) const {
    return StrCat("At<Vector<", StorageOf(types_[i]), ", ", width_, ">>(&",
                  ElementAt(source, array, types_[i], "at"), ")");
  }

  std::string RowOffset(const Dims& strides) const {
    return OffsetAt(CoordinatesOf(StrCat("unit * ", width_), row_.dims), strides, "Index");
  }

  void AddLoad(KernelSource& source, Place first) const {
    source.Add("Values values = {};");
    for (int i = 0; i < count(); ++i, ++first.index) {
      source.Add("const auto x$0 = $1;", i, VectorAt(source, first, i));
      for (int lane = 0; lane < width_; ++lane)
        source.Add("values.at[$0].v$1 = x$1.at[$0];", lane, i);
    }
    source.Add("return values;\n}");
  }

  void AddStore(KernelSource& source) const {
    for (int i = 0; i < count(); ++i) {
      std::vector<std::string> lanes(width_);
      for (int lane = 0; lane < width_; ++lane) lanes[lane] = StrCat("values.at[", lane, "].v", i);
      if (!is_atomic_) {
        source.Add("$0 = {{$1}};", VectorAt(source, Place::Result(i), i),
                   absl::StrJoin(lanes, ", "));
        continue;
      }
      for (int lane = 0; lane < width_; ++lane) {
        source.Add("atomicAdd(&At<uint$0>($1) + at + $2, uint$0($3));", BitWidth(types_[i]),
                   source.Address(Place::Result(i)), lane, lanes[lane]);
      }
    }
    source.Add("}");
  }

  void AddAccessors(KernelSource& source) const {
    source.Add(
        "static XL_INLINE Values Update(Arrays p, Index entry, Index unit) {\nconst Index at = $0 "
        "+ $1;",
        OffsetAt(CoordinatesOf("entry", entries_.dims), entries_.in_updates, "Index"),
        RowOffset(row_.in_updates));
    AddLoad(source, Place::Operand(count() + 1));
    source.Add(
        "static XL_INLINE Values Load(Arrays p, Key key, Index unit) {\nconst Index at = key + $0;",
        RowOffset(row_.in_operand));
    // An atomic sum adds the bare update.
    if (is_atomic_) source.Add("return {};");
    AddLoad(source, Place::Result(0));
    source.Add(
        "static XL_INLINE void Store(Arrays p, Key key, Index unit, Values values) {\nconst Index "
        "at = key + $0;",
        RowOffset(row_.in_operand));
    AddStore(source);
  }

  void Launch(absl::string_view function, int64_t rows,
              const std::vector<std::optional<Place>>& scratch) {
    KernelSource source;
    AddReducer(source, *scatter_.to_apply(), /*exactly=*/true);
    DefineKeys(source);
    source.Add(R"(using Entry = Record;
struct S {
using Index = Key;
using Record = Entry;
struct Values { R::State at[$0]; };
static constexpr Key kNowhere = ~Key(0);
static XL_INLINE Key KeyOf(Arrays p, Index entry) { return FindKey(p, entry); }
static XL_INLINE Values Combine(Values a, Values b) {
#pragma unroll
for (int i = 0; i < $0; ++i) a.at[i] = R::Apply(a.at[i], b.at[i]);
return a;
})",
               width_);
    source.AddConstants({{"kThreads", kThreads},
                         {"kEntries", Product(entries_.dims)},
                         {"kUnits", units()},
                         {"kChunk", chunk_}});
    AddAccessors(source);
    source.Add("};");
    std::string arguments;
    for (const auto& place : scratch)
      absl::StrAppend(&arguments, ", ", place ? source.Address(*place) : "nullptr");
    source.AddRun(StrCat(function, "<S>(p", arguments, ");"));
    kernel_.AddLaunch("scatter", source, CeilDiv(rows * units(), kThreads));
  }

  const HloInstruction& scatter_;
  const IndexingDimensions& numbers_;
  const ElementTypes types_;
  const Shape &operand_, &indices_, &updates_;
  const Dims strides_;
  Dims window_;  // Its size along each dimension of the operand.
  GpuKernel& kernel_;
  Axes entries_, row_;
  int64_t windows_ = 0, width_ = 1, chunk_ = 1;
  bool is_atomic_ = false;
};

}  // namespace

void CompileScatter(const HloInstruction& scatter, GpuKernel& kernel) {
  ScatterCompiler(scatter, kernel).Compile();
}

}  // namespace xla_like::kernels::cuda
