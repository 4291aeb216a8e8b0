// Turns a module into a plan.

#ifndef XLA_LIKE_RUNTIME_LOWERING_H_
#define XLA_LIKE_RUNTIME_LOWERING_H_

#include <memory>

#include "absl/status/statusor.h"
#include "xla_like/runtime/custom_call.h"
#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

// `module` has been through the required passes and Device::PrepareModule. Without `reuse`, every
// value has memory of its own. O(n log n) in the size of the module.
absl::StatusOr<std::unique_ptr<Plan>> LowerModule(std::unique_ptr<HloModule> module,
                                                  DeviceGrid grid,
                                                  std::shared_ptr<const Device> device, bool reuse,
                                                  const CustomCallTargets& custom_calls);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_LOWERING_H_
