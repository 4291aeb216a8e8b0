#include "xla_like/executable.h"

#include <utility>

#include "xla_like/backends/cpu/kernels/cpu_device.h"
#include "xla_like/core/catching.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/hlo/proto/module_proto.h"
#include "xla_like/hlo/verifier.h"
#include "xla_like/runtime/constant_evaluator.h"
#include "xla_like/runtime/lowering.h"
#include "xla_like/runtime/plan_printer.h"

namespace xla_like {
namespace {

absl::StatusOr<DeviceGrid> VerifyAndRunPasses(HloModule* module, const CompileOptions& options) {
  if (module == nullptr) return InvalidArgument("expected a module, found null");
  XL_ASSIGN_OR_RETURN(const DeviceGrid grid,
                      InferDeviceGrid(*module, options.num_replicas, options.num_partitions));
  XL_RETURN_IF_ERROR(VerifyModule(*module, grid));
  const std::unique_ptr<Device> cpu = CreateCpuDevice();
  const PassContext context{grid, [&](const HloInstruction& instruction) {
                              return runtime::EvaluateConstant(*cpu, instruction);
                            }};
  XL_RETURN_IF_ERROR(RunPasses(*module, context, options.passes));
  return grid;
}

}  // namespace

absl::StatusOr<std::string> ModuleTextAfterPasses(std::unique_ptr<HloModule> module,
                                                  const CompileOptions& options) {
  return Catching([&]() -> absl::StatusOr<std::string> {
    XL_RETURN_IF_ERROR(VerifyAndRunPasses(module.get(), options).status());
    return PrintModule(*module);
  });
}

absl::StatusOr<Executable> Executable::Compile(std::unique_ptr<HloModule> module,
                                               const CompileOptions& options) {
  if (!options.passes.stop_after.empty()) {
    return InvalidArgument("a module cannot run when its passes stop after ",
                           options.passes.stop_after);
  }
  return Catching([&]() -> absl::StatusOr<Executable> {
    std::shared_ptr<const Device> device = options.device ? options.device : CreateCpuDevice();
    XL_ASSIGN_OR_RETURN(const DeviceGrid grid, VerifyAndRunPasses(module.get(), options));
    XL_RETURN_IF_ERROR(device->PrepareModule(*module));
    XL_ASSIGN_OR_RETURN(std::unique_ptr<runtime::Plan> plan,
                        runtime::LowerModule(std::move(module), grid, std::move(device),
                                             options.reuse_buffers, options.custom_calls));
    return Executable(std::move(plan));
  });
}

absl::StatusOr<Executable> Executable::Compile(absl::string_view hlo,
                                               const CompileOptions& options) {
  XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, ReadModule(hlo));
  return Compile(std::move(module), options);
}

DeviceGrid Executable::grid() const { return plan_->grid; }
const std::vector<Shape>& Executable::parameter_shapes() const { return plan_->argument_shapes; }
const std::vector<Shape>& Executable::result_shapes() const { return plan_->result_shapes; }
const MemoryUse& Executable::memory_use() const { return plan_->memory; }
const HloModule& Executable::module() const { return *plan_->module; }

std::optional<int> Executable::DonatableArgument(int result) const {
  const int argument = plan_->results[result].donatable;
  return argument == runtime::kNone ? std::nullopt : std::optional(argument);
}

absl::Status Executable::CheckMemoryFits(int num_devices) const {
  const MemoryUse& memory = plan_->memory;
  return CheckHostMemory(memory.peak() - memory.constants, num_devices);
}

std::string Executable::GroupsText() const { return runtime::PrintGroups(*plan_); }
std::string Executable::BufferPlanText() const { return runtime::PrintBufferPlan(*plan_); }
std::string Executable::ThunksText() const { return runtime::PrintSteps(*plan_); }

}  // namespace xla_like
