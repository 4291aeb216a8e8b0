// Checks the memory that a caller passes to an execution.

#ifndef XLA_LIKE_RUNTIME_BUFFER_CHECKER_H_
#define XLA_LIKE_RUNTIME_BUFFER_CHECKER_H_

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

class BufferChecker {
 public:
  BufferChecker(const Plan& plan, bool takes_device_memory);

  // Counts, sizes, alignment and overlap. Allocates nothing unless it fails.
  absl::Status Check(std::span<const BufferView> arguments, std::span<const BufferView> results);

 private:
  // Arguments come first, then results.
  struct Array {
    int64_t bytes;
    int64_t alignment;
    int32_t donatable_to = kNone;
    const std::byte* data = nullptr;  // When last checked.
  };

  std::string Name(int32_t index) const;
  absl::Status CheckOne(int32_t index, const BufferView& view) const;
  absl::Status CheckOverlap();

  const Plan& plan_;
  const bool takes_device_memory_;
  std::vector<Array> arrays_;
  std::vector<int32_t> by_address_;
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_BUFFER_CHECKER_H_
