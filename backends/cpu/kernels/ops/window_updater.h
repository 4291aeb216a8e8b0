// Combines updates into the windows of a scatter, one after another.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_WINDOW_UPDATER_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_WINDOW_UPDATER_H_

#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/window_row.h"

namespace xla_like::kernels {

class WindowUpdater {
 public:
  // `combiner` takes the present elements and then the updates. A window is `run` neighbours.
  static absl::StatusOr<WindowUpdater> Compile(const HloComputation& combiner, int64_t run,
                                               const Device& device);

  int64_t scratch_bytes() const { return in_batches_ ? set_.BlockBytes(kMaxBatch) : 0; }

  // Leaves out the windows that were clamped.
  void Apply(const WindowRow& row, const Arrays& updates, const Arrays& targets,
             std::byte* scratch) const;

 private:
  static constexpr int64_t kMaxBatch = 128;

  void ApplyInBatches(const WindowRow& row, const Arrays& updates, const Arrays& targets,
                      std::byte* scratch) const;

  ScalarFunction combiner_;
  ArraySet set_;
  int64_t run_ = 1;
  // From the quickest way to the most general.
  bool replaces_ = false;
  void (*add_elements_)(WindowRow row, const std::byte* updates, std::byte* targets) = nullptr;
  bool in_batches_ = false;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_OPS_WINDOW_UPDATER_H_
