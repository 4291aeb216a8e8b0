// Gather and scatter. Both pair windows of an operand, at positions read from an array of indices,
// with the windows of a third array: the result of a gather, or the updates of a scatter.

#include <algorithm>
#include <cstring>

#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"

namespace xla_like::kernels {
namespace {

// One number of an index vector.
struct IndexComponent {
  int64_t offset, highest, stride;
};

// Windows whose indices are evenly spaced.
struct WindowRow {
  static constexpr int64_t kCapacity = 256;

  int64_t count;
  int64_t starts[kCapacity];  // In the operand, clamped.
  bool clamped[kCapacity];
};

template <typename T>
void AddComponent(const std::byte* indices, int64_t first, int64_t step, IndexComponent component,
                  WindowRow& row) {
  const T* values = reinterpret_cast<const T*>(indices) + first + component.offset;
  for (int64_t i = 0, count = row.count; i < count; ++i) {
    const T index = values[i * step];
    // A negative index becomes too high for the comparison.
    const bool outside = static_cast<uint64_t>(index) > static_cast<uint64_t>(component.highest);
    if (outside) [[unlikely]] {
      row.clamped[i] = true;
      row.starts[i] += index > 0 ? component.highest * component.stride : 0;
    } else {
      row.starts[i] += static_cast<int64_t>(index) * component.stride;
    }
  }
}

auto ComponentAdderFor(ElementType type) {
  const int64_t width = ByteWidth(type);
  if (width == 8) return IsSigned(type) ? AddComponent<int64_t> : AddComponent<uint64_t>;
  if (width == 4) return IsSigned(type) ? AddComponent<int32_t> : AddComponent<uint32_t>;
  if (width == 2) return IsSigned(type) ? AddComponent<int16_t> : AddComponent<uint16_t>;
  return IsSigned(type) ? AddComponent<int8_t> : AddComponent<uint8_t>;
}

// All offsets and strides are in elements.
class WindowPairs {
 public:
  WindowPairs() = default;
  WindowPairs(const IndexingDimensions& numbers, const Shape& operand, const Shape& indices,
              const Shape& other)
      : add_component_(ComponentAdderFor(indices.type())) {
    const Dims strides = RowMajorStrides(operand.dims());
    const Dims spanned =
        OtherDims(operand.rank(), numbers.collapsed_dims, numbers.operand_batching_dims);
    dims = SelectDims(other.dims(), numbers.window_dims);
    operand_strides = SelectDims(strides, spanned);
    other_strides = SelectDims(RowMajorStrides(other.dims()), numbers.window_dims);

    Dims sizes(operand.rank(), 1);
    for (size_t i = 0; i < spanned.size(); ++i) sizes[spanned[i]] = dims[i];
    const Dims index_strides = JoinDims(RowMajorStrides(indices.dims()), {0});
    for (const int64_t dimension : numbers.index_map) {
      const auto place = static_cast<int64_t>(components_.size());
      components_.push_back({place * index_strides[numbers.index_vector_dim],
                             operand.dim(dimension) - sizes[dimension], strides[dimension]});
    }

    Dims batching_strides(indices.rank(), 0);
    for (size_t i = 0; i < numbers.indices_batching_dims.size(); ++i) {
      batching_strides[numbers.indices_batching_dims[i]] =
          strides[numbers.operand_batching_dims[i]];
    }
    Dims batch = IotaDims(indices.rank());
    if (numbers.index_vector_dim < indices.rank())
      batch.erase(batch.begin() + numbers.index_vector_dim);
    const Dims other_batch = OtherDims(other.rank(), numbers.window_dims);
    walk_ = IndexWalk<3>(SelectDims(indices.dims(), batch),
                         {SelectDims(index_strides, batch), SelectDims(batching_strides, batch),
                          SelectDims(RowMajorStrides(other.dims()), other_batch)});
  }

  int64_t size() const { return walk_.size(); }

  // Calls visit(operand offset, other offset, whether the start had to be clamped).
  template <typename Visit>
  void ForEach(const std::byte* indices, int64_t begin, int64_t end, const Visit& visit) const {
    const IndexWalk<3>::Offsets steps = walk_.row_steps();
    WindowRow row;
    walk_.ForEachRow(begin, end, WindowRow::kCapacity, [&](const auto& first, int64_t count) {
      row.count = count;
      for (int64_t i = 0; i < count; ++i) row.starts[i] = first[1] + i * steps[1];
      std::fill_n(row.clamped, count, false);
      for (const IndexComponent& component : components_)
        add_component_(indices, first[0], steps[0], component, row);
      for (int64_t i = 0, other = first[2], step = steps[2]; i < count; ++i, other += step) {
        visit(row.starts[i], other, row.clamped[i]);
      }
    });
  }

  // Of one window.
  Dims dims, operand_strides, other_strides;

 private:
  decltype(&AddComponent<int32_t>) add_component_ = nullptr;
  std::vector<IndexComponent> components_;
  IndexWalk<3> walk_;
};

class GatherKernel : public Kernel {
 public:
  absl::Status Compile(const HloInstruction& gather) {
    const Shape& operand = gather.operand(0)->shape();
    pairs_ = WindowPairs(gather.indexing(), operand, gather.operand(1)->shape(), gather.shape());
    width_ = ByteWidth(operand.type());
    window_bytes_ = Product(pairs_.dims) * width_;
    copy_ =
        ArraySet(operand).PlanCopy(pairs_.dims, pairs_.operand_strides, pairs_.other_strides)[0];
    if (operand.element_count() == 0) zeroed_bytes_ = gather.shape().byte_size();
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    if (zeroed_bytes_ > 0) {
      std::memset(arguments.results[0], 0, zeroed_bytes_);
    } else if (window_bytes_ == 4 && width_ == 4) {
      CopyWindows(arguments,
                  [](const std::byte* from, std::byte* to) { std::memcpy(to, from, 4); });
    } else {
      CopyWindows(arguments, [this](const std::byte* from, std::byte* to) { copy_.Run(from, to); });
    }
  }

 private:
  template <typename Copy>
  void CopyWindows(const KernelArguments& arguments, const Copy& copy) const {
    const std::byte* operand = arguments.operands[0];
    std::byte* result = arguments.results[0];
    const int64_t width = width_;
    ParallelFor(
        arguments.workers, pairs_.size(), 16 + window_bytes_ / 4, [&](int64_t begin, int64_t end) {
          pairs_.ForEach(arguments.operands[1], begin, end, [=](int64_t from, int64_t to, bool) {
            copy(operand + from * width, result + to * width);
          });
        });
  }

  WindowPairs pairs_;
  StridedCopy copy_;
  int64_t width_ = 0, window_bytes_ = 0;
  int64_t zeroed_bytes_ = 0;  // All of the result, if there is nothing to read.
};

// Updates are applied in order. A window that is not wholly inside the operand is left out.
class ScatterKernel : public Kernel {
 public:
  absl::Status Compile(const HloInstruction& scatter, const Device& device) {
    XL_ASSIGN_OR_RETURN(combiner_, ScalarFunction::Compile(*scatter.to_apply(), device));
    set_ = ArraySet(scatter.shape());
    const Shape& operand = scatter.operand(0)->shape();
    const auto count = static_cast<int64_t>(set_.size());
    pairs_ = WindowPairs(scatter.indexing(), operand, scatter.operand(count)->shape(),
                         scatter.operand(count + 1)->shape());
    keep_ = set_.PlanCopy({operand.element_count()}, {1}, {1});

    Dims outer = pairs_.dims;
    for (size_t i = outer.size(); i-- > 0;) {
      const bool follows_on = pairs_.operand_strides[i] == run_ && pairs_.other_strides[i] == run_;
      if (outer[i] != 1 && !follows_on) break;
      run_ *= std::exchange(outer[i], 1);
    }
    runs_ = IndexWalk<2>(outer, {pairs_.operand_strides, pairs_.other_strides});
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    const Arrays results(arguments.results);
    const Arrays updates(arguments.operands + set_.size() + 1);
    set_.Copy(keep_, arguments.operands, results, arguments.workers);
    if (const LaneKernel kernel = combiner_.AsLaneKernel(run_);
        kernel != nullptr && runs_.size() == 1) {
      return RunPlain(arguments, kernel);
    }
    const auto update = [&](int64_t to, int64_t from, bool outside) {
      if (outside) return;
      runs_.ForEach([&](const IndexWalk<2>::Offsets& run) {
        const Arrays target = results + (to + run[0]);
        set_.Combine(combiner_, target, updates + (from + run[1]), target, run_);
      });
    };
    pairs_.ForEach(arguments.operands[set_.size()], 0, pairs_.size(), update);
  }

  bool MayOverwrite(int operand, int result) const override { return operand == result; }

 private:
  void RunPlain(const KernelArguments& arguments, LaneKernel kernel) const {
    std::byte* result = arguments.results[0];
    const std::byte* updates = arguments.operands[2];
    const int64_t width = set_.width(0), run = run_;
    pairs_.ForEach(arguments.operands[1], 0, pairs_.size(),
                   [=](int64_t to, int64_t from, bool outside) {
                     if (!outside)
                       kernel(result + to * width, updates + from * width, nullptr,
                              result + to * width, run, 0);
                   });
  }

  ScalarFunction combiner_;
  ArraySet set_;
  WindowPairs pairs_;
  ArraySet::Copies keep_;
  // A window is made of runs that are contiguous on both sides.
  IndexWalk<2> runs_;
  int64_t run_ = 1;
};

}  // namespace

KernelOr CompileGather(const HloInstruction& gather) { return MakeKernel<GatherKernel>(gather); }

KernelOr CompileScatter(const HloInstruction& scatter, const Device& device) {
  return MakeKernel<ScatterKernel>(scatter, device);
}

}  // namespace xla_like::kernels
