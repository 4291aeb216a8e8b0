#include "xla_like/runtime/buffer_checker.h"

#include <algorithm>
#include <utility>

#include "xla_like/core/status.h"

namespace xla_like::runtime {

BufferChecker::BufferChecker(const Plan& plan, bool takes_device_memory)
    : plan_(plan), takes_device_memory_(takes_device_memory) {
  for (const std::vector<Shape>* shapes : {&plan.argument_shapes, &plan.result_shapes}) {
    for (const Shape& shape : *shapes) {
      const int64_t bytes = shape.byte_size();
      arrays_.push_back({bytes, ByteWidth(RealType(shape.type()))});
    }
  }
  for (int32_t result = 0; result < plan.results.size(); ++result) {
    if (const int32_t argument = plan.results[result].donatable; argument != kNone) {
      arrays_[argument].donatable_to = static_cast<int32_t>(plan.arguments.size()) + result;
    }
  }
  by_address_.reserve(arrays_.size());
}

std::string BufferChecker::Name(int32_t index) const {
  const int64_t result = index - std::ssize(plan_.arguments);
  return result < 0
             ? absl::StrCat("argument ", index, " (", plan_.argument_shapes[index].ToString(), ")")
             : absl::StrCat("result ", result, " (", plan_.result_shapes[result].ToString(), ")");
}

absl::Status BufferChecker::CheckOne(int32_t index, const BufferView& view) const {
  const Array& array = arrays_[index];
  if (view.bytes() != array.bytes || !view.contiguous()) {
    return InvalidArgument(Name(index), ": expected ", array.bytes, " contiguous bytes, found ",
                           view.bytes(), view.contiguous() ? "" : " strided ones");
  }
  if (view.kind() == MemoryKind::kDevice && !takes_device_memory_) {
    return InvalidArgument(Name(index), " is on a GPU, and the module was compiled for the CPU");
  }
  const auto address = reinterpret_cast<uintptr_t>(view.data());
  if (array.bytes > 0 && (address == 0 || (address & (array.alignment - 1)) != 0)) {
    return InvalidArgument(Name(index), ": expected memory aligned to ", array.alignment, " bytes");
  }
  return absl::OkStatus();
}

absl::Status BufferChecker::CheckOverlap() {
  const auto num_arguments = static_cast<int32_t>(plan_.arguments.size());
  by_address_.clear();
  for (int32_t index = 0; index < arrays_.size(); ++index) {
    const Array& array = arrays_[index];
    // A donated argument is checked as the result that it is.
    const bool donated =
        array.donatable_to != kNone && array.data == arrays_[array.donatable_to].data;
    if (array.bytes > 0 && !donated) by_address_.push_back(index);
  }
  std::ranges::sort(by_address_, {}, [&](int32_t index) { return arrays_[index].data; });
  const auto end_of = [&](int32_t index) { return arrays_[index].data + arrays_[index].bytes; };
  int32_t furthest = kNone;
  for (int32_t index : by_address_) {
    if (furthest != kNone && arrays_[index].data < end_of(furthest) &&
        std::max(index, furthest) >= num_arguments) {
      return InvalidArgument(Name(std::max(index, furthest)), " overlaps ",
                             Name(std::min(index, furthest)),
                             ", and the module does not alias the two");
    }
    if (furthest == kNone || end_of(index) > end_of(furthest)) furthest = index;
  }
  return absl::OkStatus();
}

absl::Status BufferChecker::Check(std::span<const BufferView> arguments,
                                  std::span<const BufferView> results) {
  if (arguments.size() != plan_.arguments.size() || results.size() != plan_.results.size()) {
    return InvalidArgument("expected ", plan_.arguments.size(), " arguments and ",
                           plan_.results.size(), " results, found ", arguments.size(), " and ",
                           results.size());
  }
  bool moved = false;
  int32_t index = 0;
  for (const std::span<const BufferView> views : {arguments, results}) {
    for (const BufferView& view : views) {
      XL_RETURN_IF_ERROR(CheckOne(index, view));
      moved |= std::exchange(arrays_[index++].data, view.data()) != view.data();
    }
  }
  return moved ? CheckOverlap() : absl::OkStatus();
}

}  // namespace xla_like::runtime
