// Gather and scatter. Both pair windows of an operand, at positions read from an array of indices,
// with the windows of a third array: the result of a gather, or the updates of a scatter.

#include <algorithm>
#include <cstring>
#include <limits>

#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"

namespace xla_like {
namespace {

template <typename T>
int64_t ReadAs(const std::byte* indices, int64_t position) {
  T value;
  std::memcpy(&value, indices + position * sizeof(T), sizeof(T));
  if constexpr (std::is_same_v<T, uint64_t>)
    value = std::min<T>(value, std::numeric_limits<int64_t>::max());
  return static_cast<int64_t>(value);  // NOLINT(bugprone-signed-char-misuse): s8 is a number.
}

int64_t ReadIndex(ElementType type, const std::byte* indices, int64_t position) {
  if (type == ElementType::kS32) [[likely]]
    return ReadAs<int32_t>(indices, position);
  if (type == ElementType::kS64) return ReadAs<int64_t>(indices, position);
  if (type == ElementType::kU32) return ReadAs<uint32_t>(indices, position);
  if (type == ElementType::kU64) return ReadAs<uint64_t>(indices, position);
  if (type == ElementType::kS16) return ReadAs<int16_t>(indices, position);
  if (type == ElementType::kU16) return ReadAs<uint16_t>(indices, position);
  return IsSigned(type) ? ReadAs<int8_t>(indices, position) : ReadAs<uint8_t>(indices, position);
}

// All offsets and strides are in elements.
class WindowPairs {
 public:
  WindowPairs() = default;
  WindowPairs(const IndexingDimensions& numbers, const Shape& operand, const Shape& indices,
              const Shape& other)
      : index_type_(indices.type()) {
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
    walk_.ForEach(begin, end, [&](const IndexWalk<3>::Offsets& offsets) {
      int64_t start = offsets[1];
      bool clamped = false;
      for (const Component& component : components_) {
        const int64_t index = ReadIndex(index_type_, indices, offsets[0] + component.offset);
        const int64_t inside = std::max<int64_t>(std::min(index, component.highest), 0);
        clamped |= inside != index;
        start += inside * component.stride;
      }
      visit(start, offsets[2], clamped);
    });
  }

  // Of one window.
  Dims dims, operand_strides, other_strides;

 private:
  struct Component {
    int64_t offset, highest, stride;
  };

  ElementType index_type_ = ElementType::kS32;
  std::vector<Component> components_;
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

}  // namespace xla_like
