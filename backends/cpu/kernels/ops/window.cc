// Reduce-window and select-and-scatter. Each step handles one place in the window, for all windows.

#include <cstring>
#include <numeric>

#include "xla_like/backends/common/elemental/elementwise.h"
#include "xla_like/backends/common/patterns.h"
#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/copy/padded_copy.h"
#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"

namespace xla_like::kernels {
namespace {

// Pads a set of arrays, and reads the elements at one place of every window.
class WindowReader {
 public:
  WindowReader() = default;
  WindowReader(const ArraySet& set, const Dims& dims, const Window& window, const Dims& result_dims)
      : set_(set) {
    for (size_t i = 0; i < set.size(); ++i) {
      pads_.emplace_back(set.width(i), dims, ByteStrides(dims, set.width(i)), PaddingOf(window));
    }
    padded_count_ = Product(pads_[0].padded_dims());
    Dims sizes, place_strides = RowMajorStrides(pads_[0].padded_dims());
    Dims window_strides = place_strides;
    for (size_t i = 0; i < window.size(); ++i) {
      sizes.push_back(window[i].size);
      place_strides[i] *= window[i].size > 1 ? window[i].window_dilation : 0;
      window_strides[i] *= result_dims[i] > 1 ? window[i].stride : 0;
    }
    places_ = IndexWalk<1>(sizes, {place_strides});
    read_ = set.PlanCopy(result_dims, window_strides, RowMajorStrides(result_dims));
  }

  int64_t scratch_bytes() const { return set_.BlockBytes(padded_count_); }

  // For each place in turn, fills `elements` and calls `visit`.
  template <typename Visit>
  void ForEachPlace(const Arrays& inputs, const Arrays& padding, std::byte* scratch,
                    const Arrays& elements, const Visit& visit) const {
    const Arrays padded(scratch, padded_count_);
    for (size_t i = 0; i < pads_.size(); ++i) {
      pads_[i].Run(set_.Address(inputs, i), set_.Address(padding, i), set_.Address(padded, i),
                   nullptr);
    }
    places_.ForEach([&](const auto& offsets) {
      set_.Copy(read_, padded + offsets[0], elements);
      visit();
    });
  }

 private:
  ArraySet set_;
  std::vector<PaddedCopy> pads_;
  int64_t padded_count_ = 0;
  IndexWalk<1> places_;
  ArraySet::Copies read_;
};

class ReduceWindowKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& reduce, const Device& device) {
    XL_ASSIGN_OR_RETURN(reducer_, ScalarFunction::Compile(*reduce.to_apply(), device));
    set_ = ArraySet(reduce.shape());
    const Dims dims = reduce.shape().Leaves()[0].dims();
    count_ = Product(dims);
    fill_ = set_.PlanFill(count_);
    reader_ = WindowReader(set_, reduce.operand(0)->shape().dims(), reduce.window(), dims);
    ReserveScratch(reader_.scratch_bytes());
    elements_ = ReserveScratch(set_.BlockBytes(count_));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    const Arrays initial(arguments.operands + set_.size());
    const Arrays results(arguments.results);
    const Arrays elements(arguments.scratch + elements_, count_);
    set_.Copy(fill_, initial, results);
    reader_.ForEachPlace(arguments.operands, initial, arguments.scratch, elements,
                         [&] { set_.Combine(reducer_, results, elements, results, count_); });
  }

 private:
  ScalarFunction reducer_;
  ArraySet set_;
  ArraySet::Copies fill_;
  WindowReader reader_;
  int64_t count_ = 0, elements_ = 0;
};

// Works on rows that have one element of each scan, in the order of the scan.
class ScanKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& reduce, int64_t dimension, const Device& device) {
    XL_ASSIGN_OR_RETURN(reducer_, ScalarFunction::Compile(*reduce.to_apply(), device));
    set_ = ArraySet(reduce.shape());
    const Shape& shape = reduce.operand(0)->shape();
    rows_ = shape.dim(dimension);
    width_ = shape.element_count() / rows_;
    const Dims order = JoinDims({dimension}, OtherDims(shape.rank(), {dimension}));
    const Dims dims = SelectDims(shape.dims(), order);
    Dims strides = SelectDims(RowMajorStrides(shape.dims()), order);
    if (reduce.window()[dimension].padding_low == 0) {
      first_ = (rows_ - 1) * strides[0];
      strides[0] = -strides[0];
    }
    gather_ = set_.PlanCopy(dims, strides, RowMajorStrides(dims));
    scatter_ = set_.PlanCopy(dims, RowMajorStrides(dims), strides);
    fill_ = set_.PlanFill(width_);
    ReserveScratch(set_.BlockBytes(capacity()));
    if (width_ < kLongRow) spare_ = ReserveScratch(set_.BlockBytes(capacity()));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    Arrays rows(arguments.scratch, capacity());
    set_.Copy(fill_, arguments.operands + set_.size(), rows);
    set_.Copy(gather_, Arrays(arguments.operands) + first_, rows + width_, arguments.workers);
    if (width_ >= kLongRow || rows_ <= kLongRow) {
      for (int64_t at = width_; at < capacity(); at += width_) {
        set_.Combine(reducer_, rows + (at - width_), rows + at, rows + at, width_);
      }
    } else {
      rows = ScanByDoubling(rows, Arrays(arguments.scratch + spare_, capacity()));
    }
    set_.Copy(scatter_, rows + width_, Arrays(arguments.results) + first_, arguments.workers);
  }

 private:
  static constexpr int64_t kLongRow = 16;

  // A row of initial values comes first.
  int64_t capacity() const { return (rows_ + 1) * width_; }

  // After each pass, a row holds the fold of twice as many rows up to itself.
  Arrays ScanByDoubling(Arrays rows, Arrays spare) const {
    for (int64_t reach = width_; reach < capacity(); reach *= 2) {
      for (size_t i = 0; i < set_.size(); ++i) {
        std::memcpy(set_.Address(spare, i), set_.Address(rows, i), reach * set_.width(i));
      }
      set_.Combine(reducer_, rows, rows + reach, spare + reach, capacity() - reach);
      std::swap(rows, spare);
    }
    return rows;
  }

  ScalarFunction reducer_;
  ArraySet set_;
  ArraySet::Copies fill_, gather_, scatter_;
  int64_t rows_ = 0, width_ = 0, first_ = 0, spare_ = 0;
};

// Each element travels with its position in the operand, which is -1 for padding.
class SelectAndScatterKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& instruction, const Device& device) {
    XL_ASSIGN_OR_RETURN(select_, ScalarFunction::Compile(*instruction.called()[0], device));
    XL_ASSIGN_OR_RETURN(scatter_, ScalarFunction::Compile(*instruction.called()[1], device));
    const Shape& shape = instruction.shape();
    const Shape& source = instruction.operand(1)->shape();
    set_ = ArraySet(Shape::Tuple({shape, shape.WithType(ElementType::kS64)}));
    reader_ = WindowReader(set_, shape.dims(), instruction.window(), source.dims());
    elements_ = shape.element_count();
    windows_ = source.element_count();
    fill_result_ = StridedCopy(set_.width(0), {elements_}, {0}, {set_.width(0)});
    fill_best_ = set_.PlanFill(windows_);
    ReserveScratch(reader_.scratch_bytes());
    positions_ = ReserveScratch(elements_ * set_.width(1));
    best_ = ReserveScratch(set_.BlockBytes(windows_));
    next_ = ReserveScratch(set_.BlockBytes(windows_));
    verdicts_ = ReserveScratch(windows_);
    return CompileChoice(shape.type());
  }

  void Run(const KernelArguments& arguments) const override {
    const Arrays best(arguments.scratch + best_, windows_);
    if (windows_ > 0) Select(arguments, best);
    fill_result_.Run(arguments.operands[2], arguments.results[0]);
    const auto* chosen = reinterpret_cast<const int64_t*>(set_.Address(best, 1));
    for (int64_t i = 0; i < windows_; ++i) {
      if (chosen[i] < 0) continue;
      std::byte* target = arguments.results[0] + chosen[i] * set_.width(0);
      const std::byte* values[] = {target, arguments.operands[1] + i * set_.width(0)};
      scatter_.Apply(values, &target, 1);
    }
  }

 private:
  // From the best and the next element with their positions, and the verdict, to the new best.
  absl::Status CompileChoice(ElementType type) {
    Graph graph({2 * kMaxTileElements});
    const auto load = [&](int32_t buffer, ElementType of) {
      return LoadElement(graph, of, {.buffer = buffer, .strides = {ByteWidth(of)}});
    };
    const Element best_at = load(1, ElementType::kS64), next_at = load(3, ElementType::kS64);
    const Expression keeps =
        (next_at.real < 0) | ((best_at.real >= 0) & load(4, ElementType::kPred).real);
    StoreElement(SelectElement(keeps, load(0, type), load(2, type)), {0, 0, {ByteWidth(type)}});
    StoreElement(SelectElement(keeps, best_at, next_at), {1, 0, {sizeof(int64_t)}});
    XL_ASSIGN_OR_RETURN(choose_, Program::Compile(graph, {.any_length = true}));
    return absl::OkStatus();
  }

  void Select(const KernelArguments& arguments, const Arrays& best) const {
    static constexpr int64_t kNowhere = -1;
    auto* positions = reinterpret_cast<int64_t*>(arguments.scratch + positions_);
    std::iota(positions, positions + elements_, 0);
    const std::byte* inputs[] = {arguments.operands[0], arguments.scratch + positions_};
    const std::byte* padding[] = {arguments.operands[2],
                                  reinterpret_cast<const std::byte*>(&kNowhere)};
    const Arrays next(arguments.scratch + next_, windows_);
    std::byte* arrays[] = {set_.Address(best, 0), set_.Address(best, 1), set_.Address(next, 0),
                           set_.Address(next, 1), arguments.scratch + verdicts_};
    set_.Copy(fill_best_, padding, best);
    reader_.ForEachPlace(inputs, padding, arguments.scratch, next, [&] {
      const std::byte* compared[] = {arrays[0], arrays[2]};
      select_.Apply(compared, &arrays[4], windows_);
      choose_.RunLength(arrays, arrays, windows_);
    });
  }

  ScalarFunction select_, scatter_;
  Program choose_;
  ArraySet set_;
  WindowReader reader_;
  StridedCopy fill_result_;
  ArraySet::Copies fill_best_;
  int64_t elements_ = 0, windows_ = 0;
  int64_t positions_ = 0, best_ = 0, next_ = 0, verdicts_ = 0;
};

}  // namespace

KernelOr CompileReduceWindow(const HloInstruction& reduce, const Device& device) {
  if (const std::optional<int64_t> dimension = ScanDimension(reduce)) {
    return MakeKernel<ScanKernel>(reduce, *dimension, device);
  }
  XL_RETURN_IF_ERROR(
      CheckPaddedSize(reduce.operand(0)->shape().dims(), PaddingOf(reduce.window())));
  return MakeKernel<ReduceWindowKernel>(reduce, device);
}

KernelOr CompileSelectAndScatter(const HloInstruction& instruction, const Device& device) {
  XL_RETURN_IF_ERROR(CheckPaddedSize(instruction.shape().dims(), PaddingOf(instruction.window())));
  return MakeKernel<SelectAndScatterKernel>(instruction, device);
}

}  // namespace xla_like::kernels
