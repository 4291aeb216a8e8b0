#include "xla_like/backends/cpu/kernels/ops/window_updater.h"

#include <algorithm>
#include <bitset>

#include "xla_like/backends/common/elemental/elementwise.h"

namespace xla_like::kernels {
namespace {

template <typename T>
void AddElements(WindowRow row, const std::byte* updates, std::byte* targets) {
  const T* from = reinterpret_cast<const T*>(updates);
  T* to = reinterpret_cast<T*>(targets);
  for (int64_t i = 0; i < row.count; ++i) {
    if (!row.is_clamped(i)) to[row.starts[i]] += from[row.other(i)];
  }
}

decltype(&AddElements<float>) FindElementAdder(ElementType type) {
  if (LaneTypeOf(type) != type) return nullptr;
  if (IsFloat(type)) return BitWidth(type) == 32 ? AddElements<float> : AddElements<double>;
  return BitWidth(type) == 32 ? AddElements<uint32_t> : AddElements<uint64_t>;
}

// How many of the first starts are surely all different. At least one.
int64_t CountDistinct(const int64_t* starts, int64_t limit) {
  constexpr int kHashBits = 12;
  std::bitset<1 << kHashBits> seen;
  for (int64_t i = 0; i < limit; ++i) {
    if (starts[i] < 0) continue;
    const uint64_t hash = starts[i] * uint64_t{0x9e3779b97f4a7c15} >> (64 - kHashBits);
    if (seen[hash]) return i;
    seen[hash] = true;
  }
  return limit;
}

}  // namespace

absl::StatusOr<WindowUpdater> WindowUpdater::Compile(const HloComputation& combiner, int64_t run,
                                                     const Device& device) {
  const HloInstruction& root = *combiner.root();
  WindowUpdater updater;
  updater.set_ = ArraySet(root.shape());
  updater.run_ = run;
  updater.replaces_ = updater.set_.size() == 1 && &root == combiner.parameter(1);
  if (updater.replaces_) return updater;
  if (run == 1 && AssociativeOp(combiner) == LaneOp::kAdd) {
    updater.add_elements_ = FindElementAdder(root.shape().type());
  }
  XL_ASSIGN_OR_RETURN(updater.combiner_, ScalarFunction::Compile(combiner, device));
  updater.in_batches_ = run == 1 && updater.combiner_.runs_in_vectors() && !updater.add_elements_;
  return updater;
}

void WindowUpdater::Apply(const WindowRow& row, const Arrays& updates, const Arrays& targets,
                          std::byte* scratch) const {
  const std::byte* from = set_.Address(updates, 0);
  std::byte* to = set_.Address(targets, 0);
  const int64_t width = set_.width(0);
  if (replaces_) return WriteWindows(row, width, run_, from, to);
  if (add_elements_ != nullptr) return add_elements_(row, from, to);
  if (in_batches_ && row.other_step == 1 && row.count > 1) {
    return ApplyInBatches(row, updates, targets, scratch);
  }
  const LaneKernel kernel = combiner_.AsLaneKernel(run_);
  for (int64_t i = 0; i < row.count; ++i) {
    if (row.is_clamped(i)) continue;
    if (kernel != nullptr) {
      std::byte* window = to + row.start(i) * width;
      kernel(window, from + row.other(i) * width, nullptr, window, run_, 0);
    } else {
      const Arrays window = targets + row.start(i);
      set_.Combine(combiner_, window, updates + row.other(i), window, run_);
    }
  }
}

// Updates of different elements do not depend on one another, so they can share vectors.
void WindowUpdater::ApplyInBatches(const WindowRow& row, const Arrays& updates,
                                   const Arrays& targets, std::byte* scratch) const {
  const Arrays present(scratch, kMaxBatch);
  for (int64_t done = 0; done < row.count;) {
    const int64_t count = CountDistinct(row.starts + done, std::min(kMaxBatch, row.count - done));
    const WindowRow batch = {row.starts + done, count, 0, 1};
    for (size_t i = 0; i < set_.size(); ++i) {
      ReadWindows(batch, set_.width(i), 1, set_.Address(targets, i), set_.Address(present, i));
    }
    set_.Combine(combiner_, present, updates + row.other(done), present, count);
    for (size_t i = 0; i < set_.size(); ++i) {
      WriteWindows(batch, set_.width(i), 1, set_.Address(present, i), set_.Address(targets, i));
    }
    done += count;
  }
}

}  // namespace xla_like::kernels
