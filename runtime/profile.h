// What a device recorded about its executions.

#ifndef XLA_LIKE_RUNTIME_PROFILE_H_
#define XLA_LIKE_RUNTIME_PROFILE_H_

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace xla_like {

// Totals over all executions. A collective's time is what the device spent starting it and waiting
// for it; a while's or a conditional's leaves out the instructions inside.
struct InstructionTime {
  std::string name;
  std::string opcode;
  int64_t calls = 0;
  int64_t nanoseconds = 0;
};

// Joins devices' timelines, from any processes, into Trace Event JSON, which Perfetto opens.
absl::StatusOr<std::string> MergeTimelines(std::span<const std::string> timelines);

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_PROFILE_H_
