// Reduce-window and select-and-scatter. Each step handles one place in the window, for a tile of
// windows.

#include <algorithm>
#include <numeric>

#include "xla_like/backends/common/patterns.h"
#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/copy/padded_copy.h"
#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"
#include "xla_like/backends/cpu/kernels/ops/window_updater.h"
#include "xla_like/backends/cpu/kernels/tile/tile_walk.h"

namespace xla_like::kernels {
namespace {

using Tile = TileWalk::Tile;

// Pads a set of arrays, and reads the elements at each place of their windows.
class WindowReader {
 public:
  WindowReader() = default;
  WindowReader(const ArraySet& set, const Dims& dims, const Window& window, const Dims& result_dims)
      : set_(set), windows_(Product(result_dims)) {
    const Padding padding = PaddingOf(window);
    const bool is_padded = std::ranges::any_of(padding, [](const PaddingDimension& dim) {
      return dim.low != 0 || dim.high != 0 || dim.interior != 0;
    });
    for (size_t i = 0; is_padded && i < set.size(); ++i) {
      pads_.emplace_back(set.width(i), dims, ByteStrides(dims, set.width(i)), padding);
      padded_count_ = Product(pads_[0].padded_dims());
    }
    Dims sizes, place_strides = RowMajorStrides(is_padded ? pads_[0].padded_dims() : dims);
    Dims window_strides = place_strides;
    for (size_t i = 0; i < window.size(); ++i) {
      sizes.push_back(window[i].size);
      place_strides[i] *= window[i].size > 1 ? window[i].window_dilation : 0;
      window_strides[i] *= result_dims[i] > 1 ? window[i].stride : 0;
    }
    places_ = IndexWalk<1>(sizes, {place_strides});
    tiles_ = TileWalk(result_dims, window_strides, kMaxTileElements);
    is_dense_ = tiles_.strides() == RowMajorStrides(tiles_.kinds()[0]);
    for (const Dims& tile : tiles_.kinds()) {
      reads_.push_back(set.PlanCopy(tile, tiles_.strides(), RowMajorStrides(tile)));
      fills_.push_back(set.PlanFill(Product(tile)));
    }
  }

  int64_t scratch_bytes() const {
    return set_.BlockBytes(padded_count_) + (is_dense_ ? 0 : set_.BlockBytes(windows_));
  }

  // Sets `totals`, which have an element for each window, to `initial`. Then, for each tile and
  // each place in turn, calls visit(tile, its elements at that place). `initial` also pads.
  template <typename Visit>
  void Fold(Arrays inputs, const Arrays& initial, const Arrays& totals,
            const KernelArguments& arguments, const Visit& visit) const {
    const Arrays padded(arguments.scratch, padded_count_);
    for (size_t i = 0; i < pads_.size(); ++i) {
      pads_[i].Run(set_.Address(inputs, i), set_.Address(initial, i), set_.Address(padded, i),
                   arguments.workers);
    }
    if (!pads_.empty()) inputs = padded;
    const Arrays copies(arguments.scratch + set_.BlockBytes(padded_count_), windows_);
    const int64_t work = std::min(places_.size(), kWorkPerThread) * Product(tiles_.kinds()[0]);
    ParallelFor(arguments.workers, tiles_.size(), work, [&](int64_t begin, int64_t end) {
      tiles_.ForEach(begin, end, [&](const Tile& tile) {
        const Arrays copy = copies + tile.first;
        set_.Copy(fills_[tile.kind], initial, totals + tile.first);
        places_.ForEach([&](const IndexWalk<1>::Offsets& place) {
          const Arrays elements = inputs + (tile.offset + place[0]);
          if (!is_dense_) set_.Copy(reads_[tile.kind], elements, copy);
          visit(tile, is_dense_ ? elements : copy);
        });
      });
    });
  }

 private:
  ArraySet set_;
  std::vector<PaddedCopy> pads_;
  int64_t padded_count_ = 0, windows_ = 0;
  IndexWalk<1> places_;
  TileWalk tiles_;
  bool is_dense_ = false;                        // A tile can be read where it is.
  std::vector<ArraySet::Copies> reads_, fills_;  // By the kind of tile.
};

class ReduceWindowKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& reduce, const Device& device) {
    XL_ASSIGN_OR_RETURN(reducer_, ScalarFunction::Compile(*reduce.to_apply(), device));
    set_ = ArraySet(reduce.shape());
    reader_ = WindowReader(set_, reduce.operand(0)->shape().dims(), reduce.window(),
                           reduce.shape().Leaves()[0].dims());
    ReserveScratch(reader_.scratch_bytes());
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    const Arrays results(arguments.results);
    reader_.Fold(arguments.operands, arguments.operands + set_.size(), results, arguments,
                 [&](const Tile& tile, const Arrays& elements) {
                   const Arrays totals = results + tile.first;
                   set_.Combine(reducer_, totals, elements, totals, tile.count);
                 });
  }

 private:
  ScalarFunction reducer_;
  ArraySet set_;
  WindowReader reader_;
};

// Each element travels with its position in the operand, which is negative for padding.
class SelectAndScatterKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& instruction, const Device& device) {
    XL_ASSIGN_OR_RETURN(select_, ScalarFunction::Compile(*instruction.called()[0], device));
    XL_ASSIGN_OR_RETURN(scatter_, WindowUpdater::Compile(*instruction.called()[1], 1, device));
    const Shape& shape = instruction.shape();
    const Shape& source = instruction.operand(1)->shape();
    set_ = ArraySet(Shape::Tuple({shape, shape.WithType(ElementType::kS64)}));
    reader_ = WindowReader(set_, shape.dims(), instruction.window(), source.dims());
    elements_ = shape.element_count();
    windows_ = source.element_count();
    fill_result_ = StridedCopy(set_.width(0), {elements_}, {0}, {set_.width(0)});
    ReserveScratch(reader_.scratch_bytes());
    positions_ = ReserveScratch(elements_ * set_.width(1));
    best_ = ReserveScratch(set_.BlockBytes(windows_));
    updater_scratch_ = ReserveScratch(scatter_.scratch_bytes());
    return CompileChoice(shape.type());
  }

  void Run(const KernelArguments& arguments) const override {
    const Arrays best(arguments.scratch + best_, windows_);
    if (windows_ > 0) Select(arguments, best);
    fill_result_.Run(arguments.operands[2], arguments.results[0]);
    const auto* chosen = reinterpret_cast<const int64_t*>(set_.Address(best, 1));
    scatter_.Apply({chosen, windows_, 0, 1}, arguments.operands + 1, arguments.results,
                   arguments.scratch + updater_scratch_);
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
    static constexpr int64_t kNowhere = WindowRow::kClamped;
    auto* positions = reinterpret_cast<int64_t*>(arguments.scratch + positions_);
    std::iota(positions, positions + elements_, 0);
    const std::byte* inputs[] = {arguments.operands[0], arguments.scratch + positions_};
    const std::byte* padding[] = {arguments.operands[2],
                                  reinterpret_cast<const std::byte*>(&kNowhere)};
    reader_.Fold(inputs, padding, best, arguments, [&](const Tile& tile, const Arrays& next) {
      std::byte verdicts[kMaxTileElements];
      std::byte* arrays[] = {set_.Address(best + tile.first, 0), set_.Address(best + tile.first, 1),
                             set_.Address(next, 0), set_.Address(next, 1), verdicts};
      const std::byte* compared[] = {arrays[0], arrays[2]};
      select_.Apply(compared, &arrays[4], tile.count);
      choose_.RunLength(arrays, arrays, tile.count);
    });
  }

  ScalarFunction select_;
  WindowUpdater scatter_;
  Program choose_;
  ArraySet set_;
  WindowReader reader_;
  StridedCopy fill_result_;
  int64_t elements_ = 0, windows_ = 0;
  int64_t positions_ = 0, best_ = 0, updater_scratch_ = 0;
};

}  // namespace

KernelOr CompileReduceWindow(const HloInstruction& reduce, const Device& device) {
  if (const std::optional<int64_t> dimension = ScanDimension(reduce)) {
    return CompileScan(reduce, *dimension, device);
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
