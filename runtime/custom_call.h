// An embedder's own functions, which a module reaches through `custom-call` instructions.

#ifndef XLA_LIKE_RUNTIME_CUSTOM_CALL_H_
#define XLA_LIKE_RUNTIME_CUSTOM_CALL_H_

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/core/clique.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// One instruction. Tuples are flattened depth first, and tokens are left out. It lasts as long as
// the executable.
struct CustomCallSite {
  const HloInstruction& instruction;
  std::vector<Shape> operands, results;
  // A quoted one has lost its quotes and escapes. One in braces is as written.
  std::string backend_config;
  DeviceGrid grid;
};

// One call. The arrays are in host memory, and row-major whatever their HLO layout. A result that
// `output_to_operand_aliasing` names starts as its operand, and may be the very same memory; the
// others overlap nothing, and hold anything until they are written.
struct CustomCallFrame {
  template <typename T>
  std::span<const T> operand(int index) const {
    return {reinterpret_cast<const T*>(operands[index].data()), operands[index].size() / sizeof(T)};
  }
  template <typename T>
  std::span<T> result(int index) const {
    return {reinterpret_cast<T*>(results[index].data()), results[index].size() / sizeof(T)};
  }

  const CustomCallSite& site;
  DeviceId device;
  std::span<const std::span<const std::byte>> operands;
  std::span<const std::span<std::byte>> results;
};

// Devices may call it at the same time, each on its own thread. An error, or an exception, fails
// the execution here and on the peers.
using CustomCallFunction = std::function<absl::Status(const CustomCallFrame&)>;

// Give one of the two.
struct CustomCallTarget {
  CustomCallFunction run;
  // Called for each instruction as it is compiled, to check its shapes and read its options once.
  std::function<absl::StatusOr<CustomCallFunction>(const CustomCallSite&)> prepare;
};

// By `custom_call_target`.
using CustomCallTargets = std::map<std::string, CustomCallTarget>;

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_CUSTOM_CALL_H_
