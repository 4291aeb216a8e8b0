// Builds a module in C++, compiles it once, and queues a hundred steps on four devices of this
// process. Each step replaces every device's array by the mean of all four, plus one.
//   bazel run //examples:steps

#include <algorithm>
#include <iostream>
#include <memory>
#include <vector>

#include "xla_like/client.h"

namespace xla_like {
namespace {

constexpr int kDevices = 4, kSteps = 100;

absl::StatusOr<std::unique_ptr<HloModule>> BuildStep() {
  auto module = std::make_unique<HloModule>("step");
  HloBuilder builder(*module, "main");
  const Shape shape(ElementType::kF32, {1024});
  HloInstruction* x = builder.Parameter(shape);
  HloInstruction* sum = builder.AllReduce(x, builder.Reducer(HloOpcode::kAdd, shape.type()));
  HloInstruction* mean = builder.Op(HloOpcode::kDivide, {sum, builder.Splat(shape, kDevices)});
  HloInstruction* next = builder.Op(HloOpcode::kAdd, {mean, builder.Splat(shape, 1)});
  XL_ASSIGN_OR_RETURN(HloComputation * entry, builder.Build(next));
  module->set_entry(entry);
  // The result may take the place of parameter 0.
  module->mutable_header().aliases = {{.parameter_number = 0}};
  return module;
}

absl::Status RunSteps() {
  XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, BuildStep());
  XL_ASSIGN_OR_RETURN(const auto client, Client::Create({.num_devices = kDevices}));
  XL_ASSIGN_OR_RETURN(const Executable executable, client->Compile(std::move(module)));
  XL_ASSIGN_OR_RETURN(LoadedExecutable loaded, client->Load(executable));

  std::vector<DeviceBuffers> buffers(kDevices);
  for (int device = 0; device < kDevices; ++device) {
    XL_ASSIGN_OR_RETURN(buffers[device], loaded.AllocateBuffers(/*donate=*/true));
    std::ranges::fill(buffers[device].arguments[0].As<float>(), 2 * device);
  }

  Future last;
  for (int step = 0; step < kSteps; ++step) {
    last = loaded.ExecuteAsync(buffers, {.timeout = absl::Minutes(1)});
  }
  XL_RETURN_IF_ERROR(last.Await());

  const float value = buffers[0].results[0].As<float>()[0];
  std::cout << "after " << kSteps << " steps: " << value << '\n';
  return value == 3 + kSteps ? absl::OkStatus() : absl::InternalError("wrong value");
}

}  // namespace
}  // namespace xla_like

int main() {
  const absl::Status status = xla_like::RunSteps();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
