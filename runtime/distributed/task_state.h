// What the coordinator knows of a task.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_TASK_STATE_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_TASK_STATE_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace xla_like {

struct TaskState {
  enum Presence : uint8_t {
    kAbsent,  // It has not joined yet.
    kPresent,
    kLeft,
    kFailed,  // It died, fell silent or reported an error.
  };

  std::string name;  // "task 1 (ranks 2-3)".
  Presence presence = kAbsent;
  absl::Status failure;
};

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_TASK_STATE_H_
