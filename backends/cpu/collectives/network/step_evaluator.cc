#include "xla_like/backends/cpu/collectives/network/step_evaluator.h"

#include <algorithm>
#include <cstring>

#include "xla_like/backends/cpu/collectives/reduce_kernels.h"
#include "xla_like/backends/cpu/simd/narrow_float_arrays.h"

namespace xla_like::network {
namespace {

bool ChangesType(const StepContext& context, const Step& step) {
  return context.accumulator != context.type &&
         (std::ranges::any_of(step.sources, &Place::partial) ||
          std::ranges::any_of(step.destinations, &Place::partial));
}

}  // namespace

void StepContext::ReserveScratch(int64_t bytes) {
  if (bytes <= scratch_bytes) return;
  for (auto& area : scratch) area = std::make_unique_for_overwrite<std::byte[]>(bytes);
  scratch_bytes = bytes;
}

template <typename Pointer>
void StepEvaluator::LocateAll(const StepContext& context, std::span<const Place> places,
                              int64_t count, int scratch_area, std::span<const Pointer> frames,
                              std::vector<Pointer>& found) {
  found.clear();
  auto frame = frames.begin();
  for (const Place& place : places) {
    const int64_t width = context.WidthAt(place);
    const int64_t offset = place.offset * width;
    if (place.space == Place::Space::kPeer) {
      found.push_back(*frame++ + offset);
    } else if (place.space == Place::Space::kScratch) {
      found.push_back(context.scratch[scratch_area].get() + offset);
    } else {
      found.push_back(context.LayoutAt(place).Contiguous(place.index, offset, count * width));
    }
  }
}

void StepEvaluator::Evaluate(const StepContext& context, const Step& step, int scratch_area,
                             std::span<const std::byte* const> received,
                             std::span<std::byte* const> to_send) {
  if (step.count == 0 || step.destinations.empty()) return;
  next_temporary_ = 0;
  LocateAll(context, step.sources, step.count, scratch_area, received, sources_);
  LocateAll(context, step.destinations, step.count, scratch_area, to_send, destinations_);
  const int64_t width = ByteWidth(context.type);
  const int64_t bytes = step.count * width;
  const bool widens = ChangesType(context, step);
  const bool copies = step.sources.size() == 1 && !widens;

  // A strided output is scattered from the result, which for a copy is the source itself.
  const auto strided = std::ranges::find(destinations_, nullptr);
  const Place* scattered = nullptr;
  const std::byte* result = nullptr;
  if (strided != destinations_.end()) {
    scattered = &step.destinations[strided - destinations_.begin()];
    if (copies && sources_.front() != nullptr) {
      result = sources_.front();
      destinations_.erase(strided);
    } else {
      result = *strided = Temporary();
    }
  }

  for (size_t i = 0; i < sources_.size(); ++i) {
    if (sources_[i] != nullptr) continue;
    const Place& place = step.sources[i];
    std::byte* gathered = copies ? destinations_.front() : Temporary();
    context.LayoutAt(place).Read(place.index, place.offset * width, bytes, gathered);
    sources_[i] = gathered;
  }

  const Streamed streamed = {context.streams_output && scattered == nullptr &&
                             step.destinations.front().space == Place::Space::kOutput};
  if (step.sources.empty()) {
    for (std::byte* destination : destinations_) std::memset(destination, 0, bytes);
  } else if (widens) {
    ReduceWidened(context, step);
  } else if (!copies) {
    ReduceElements(context.type, *context.reduction, sources_, destinations_, step.count, streamed);
  } else if (!destinations_.empty()) {
    CopyToAll(sources_.front(), destinations_, bytes, streamed);
  }
  if (scattered != nullptr) {
    context.output.Write(scattered->index, scattered->offset * width, bytes, result);
  }
}

void StepEvaluator::ReduceWidened(const StepContext& context, const Step& step) {
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (step.sources[i].partial) continue;
    std::byte* wide = Temporary();
    WidenToF32(context.type, sources_[i], reinterpret_cast<float*>(wide), step.count);
    sources_[i] = wide;
  }
  std::byte* result = step.destinations.front().partial ? destinations_.front() : Temporary();
  ReduceElements(context.accumulator, *context.reduction, sources_, {&result, 1}, step.count);
  for (size_t i = 0; i < destinations_.size(); ++i) {
    if (step.destinations[i].partial) {
      CopyToAll(result, {&destinations_[i], 1}, step.count * sizeof(float));
    } else {
      NarrowFromF32(context.type, reinterpret_cast<float*>(result), destinations_[i], step.count);
    }
  }
}

std::byte* StepEvaluator::Area(size_t index) {
  if (index >= areas_.size()) areas_.resize(index + 1);
  if (areas_[index] == nullptr)
    areas_[index] = std::make_unique_for_overwrite<std::byte[]>(max_bytes_);
  return areas_[index].get();
}

std::byte* StepEvaluator::Temporary() { return Area(next_temporary_++); }

}  // namespace xla_like::network
