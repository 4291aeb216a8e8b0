// A module compiled for a grid of devices. loaded_executable.h runs it.

#ifndef XLA_LIKE_EXECUTABLE_H_
#define XLA_LIKE_EXECUTABLE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/hlo/module.h"
#include "xla_like/hlo/passes/pipeline.h"
#include "xla_like/runtime/custom_call.h"
#include "xla_like/runtime/memory_use.h"

namespace xla_like {

class Device;

namespace runtime {
struct Plan;
}  // namespace runtime

struct CompileOptions {
  // By default, what the module says or implies.
  std::optional<int> num_replicas;
  std::optional<int> num_partitions;
  // `stop_after` is only for ModuleTextAfterPasses.
  PipelineOptions passes;
  // False gives every value memory of its own, to rule out the buffer plan when a result is wrong.
  bool reuse_buffers = true;
  // Supplies the kernels, for this one module. Null: the CPU. CreateCudaDevice goes with `nccl`.
  std::shared_ptr<const Device> device;
  // The embedder's own. They come before the device's.
  CustomCallTargets custom_calls;
};

// The module as the passes leave it, before the device forms its fusions.
absl::StatusOr<std::string> ModuleTextAfterPasses(std::unique_ptr<HloModule> module,
                                                  const CompileOptions& options = {});

// Immutable; copies share it. Compiling starts no thread, so a process may compile and then fork.
class Executable {
 public:
  // Verifies, optimises and plans.
  static absl::StatusOr<Executable> Compile(std::unique_ptr<HloModule> module,
                                            const CompileOptions& options = {});
  // `hlo` is text, or a serialized HloModuleProto or HloProto.
  static absl::StatusOr<Executable> Compile(absl::string_view hlo,
                                            const CompileOptions& options = {});

  DeviceGrid grid() const;
  int num_devices() const { return grid().size(); }

  // One device's arrays. Tuples are flattened depth first, and tokens are left out.
  const std::vector<Shape>& parameter_shapes() const;
  const std::vector<Shape>& result_shapes() const;
  // The argument that the module allows to be donated to hold a result.
  std::optional<int> DonatableArgument(int result) const;

  // Of one device.
  const MemoryUse& memory_use() const;
  // An error, with the amounts, if this host's memory cannot hold that many devices, with nothing
  // donated.
  absl::Status CheckMemoryFits(int num_devices) const;

  // The module that runs: optimised, with the device's fusions.
  const HloModule& module() const;
  const runtime::Plan& plan() const { return *plan_; }
  std::string GroupsText() const;
  std::string BufferPlanText() const;
  std::string ThunksText() const;

 private:
  friend class LoadedExecutable;
  explicit Executable(std::shared_ptr<const runtime::Plan> plan) : plan_(std::move(plan)) {}

  std::shared_ptr<const runtime::Plan> plan_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_EXECUTABLE_H_
