// The arithmetic and the copying of one step.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_STEP_EVALUATOR_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_STEP_EVALUATOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "xla_like/backends/cpu/collectives/network/block_layout.h"
#include "xla_like/core/element_type.h"
#include "xla_like/core/reduction.h"
#include "xla_like/core/schedules/problem.h"
#include "xla_like/core/schedules/step.h"

namespace xla_like::network {

using schedules::Place;
using schedules::Step;

// What gives an operation's steps their meaning.
struct StepContext {
  int64_t WidthAt(const Place& place) const {
    return ByteWidth(place.partial ? accumulator : type);
  }
  void ReserveScratch(int64_t bytes);
  const BlockLayout& LayoutAt(const Place& place) const {
    return place.space == Place::Space::kInput ? input : output;
  }

  ElementType type = ElementType::kU8;
  ElementType accumulator = ElementType::kU8;
  const Reduction* reduction = nullptr;
  BlockLayout input;
  BlockLayout output;
  // Whether the output is too large to be worth keeping in the caches.
  bool streams_output = false;
  std::array<std::unique_ptr<std::byte[]>, schedules::kPipelineDepth> scratch;
  int64_t scratch_bytes = 0;
};

// Works straight between frames and buffers, unless a buffer is strided or a type must change.
class StepEvaluator {
 public:
  // No step is larger than `max_bytes` of partial results.
  explicit StepEvaluator(int64_t max_bytes) : max_bytes_(max_bytes) {}

  // `received` and `to_send` hold the data of the step's frames, in the order of their places.
  // At most one destination is the output.
  void Evaluate(const StepContext& context, const Step& step, int scratch_area,
                std::span<const std::byte* const> received, std::span<std::byte* const> to_send);

 private:
  // Finds null for a range of a caller's buffer that is not contiguous.
  template <typename Pointer>
  void LocateAll(const StepContext& context, std::span<const Place> places, int64_t count,
                 int scratch_area, std::span<const Pointer> frames, std::vector<Pointer>& found);
  void ReduceWidened(const StepContext& context, const Step& step);
  std::byte* Area(size_t index);
  // Lasts until the end of the step.
  std::byte* Temporary();

  const int64_t max_bytes_;
  std::vector<std::unique_ptr<std::byte[]>> areas_;
  size_t next_temporary_ = 0;
  std::vector<const std::byte*> sources_;
  std::vector<std::byte*> destinations_;
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_STEP_EVALUATOR_H_
