#include "xla_like/loaded_executable.h"

#include <algorithm>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/rank_executor.h"

namespace xla_like {
namespace {

using runtime::RankExecutor;
using runtime::Recorder;

absl::StatusOr<std::vector<DeviceId>> LocalDevices(const LoadOptions& options, int num_devices) {
  if (options.devices.empty()) return CliqueKey::FirstDevices(num_devices).devices();
  std::vector<bool> listed(num_devices);
  for (DeviceId device : options.devices) {
    if (device.value() < 0 || device.value() >= num_devices || listed[device.value()]) {
      return InvalidArgument("expected distinct devices from 0 to ", num_devices - 1, ", found ",
                             CliqueKey(options.devices).ToString());
    }
    listed[device.value()] = true;
  }
  return options.devices;
}

absl::Status StartThreads(int first, int end, std::vector<std::jthread>& threads,
                          const std::function<void(int)>& function) try {
  for (int index = first; index < end; ++index) threads.emplace_back(function, index);
  return absl::OkStatus();
} catch (const std::system_error& error) {
  return absl::ResourceExhaustedError(
      absl::StrCat("cannot start a thread for each of ", end, " devices: ", error.what()));
}

void ViewAll(const std::vector<Buffer>& buffers, std::vector<BufferView>& views) {
  for (const Buffer& buffer : buffers) views.push_back(buffer.view());
}

absl::StatusOr<std::vector<Literal>> RunWithLiterals(const Executable& executable,
                                                     LoadedDevice& device,
                                                     const std::vector<Literal>& arguments) {
  const std::vector<Shape>& shapes = executable.parameter_shapes();
  std::vector<BufferView> inputs, outputs;
  for (const Literal& argument : arguments) {
    if (inputs.size() < shapes.size() && argument.shape() != shapes[inputs.size()]) {
      return InvalidArgument("argument ", inputs.size(), " of device ", device.id().value(),
                             ": expected ", shapes[inputs.size()].ToString(), ", found ",
                             argument.shape().ToString());
    }
    inputs.push_back(BufferView::Of(argument.bytes()));
  }
  std::vector<Literal> results(executable.result_shapes().begin(),
                               executable.result_shapes().end());
  outputs.reserve(results.size());
  for (Literal& result : results) outputs.push_back(BufferView::Of(result.mutable_bytes()));
  XL_RETURN_IF_ERROR(device.Execute(inputs, outputs));
  return results;
}

}  // namespace

LoadedDevice::LoadedDevice(std::unique_ptr<RankExecutor> executor, size_t num_buffers)
    : executor_(std::move(executor)) {
  views_.reserve(num_buffers);
}
LoadedDevice::LoadedDevice(LoadedDevice&&) noexcept = default;
LoadedDevice::~LoadedDevice() = default;

DeviceId LoadedDevice::id() const { return executor_->device(); }

absl::Status LoadedDevice::Execute(const DeviceBuffers& buffers) {
  views_.clear();
  ViewAll(buffers.arguments, views_);
  ViewAll(buffers.results, views_);
  return Execute(std::span(views_).first(buffers.arguments.size()),
                 std::span(views_).last(buffers.results.size()));
}

absl::Status LoadedDevice::Execute(std::span<const BufferView> arguments,
                                   std::span<const BufferView> results) {
  return executor_->Execute(arguments, results);
}

absl::Status LoadedDevice::Barrier() { return executor_->Barrier(); }

void LoadedDevice::Abort(const absl::Status& reason) { executor_->Abort(reason); }

std::vector<InstructionTime> LoadedDevice::InstructionTimes() const {
  const std::optional<Recorder>& recorder = executor_->recorder();
  return recorder ? recorder->InstructionTimes() : std::vector<InstructionTime>();
}

std::string LoadedDevice::Timeline() const {
  const std::optional<Recorder>& recorder = executor_->recorder();
  return recorder ? EncodeTimeline(*recorder, id()) : EncodeTimeline(Recorder(false), id());
}

absl::StatusOr<LoadedExecutable> LoadedExecutable::Load(const Executable& executable,
                                                        Collectives& collectives,
                                                        const LoadOptions& options) {
  const runtime::Plan& plan = *executable.plan_;
  XL_ASSIGN_OR_RETURN(const std::vector<DeviceId> devices, LocalDevices(options, plan.grid.size()));
  const MemoryUse& memory = plan.memory;
  XL_ASSIGN_OR_RETURN(const std::shared_ptr<Stream> stream,
                      plan.device->CreateStream(collectives.options()));
  if (stream == nullptr) {
    XL_RETURN_IF_ERROR(CheckHostMemory(memory.peak() - memory.constants - memory.donatable,
                                       static_cast<int>(devices.size())));
  } else if (devices.size() > 1) {
    return InvalidArgument("a GPU runs one device, not ", devices.size(),
                           ": load the module once for each, with a backend each");
  }
  XL_ASSIGN_OR_RETURN(std::vector<Communicators> communicators,
                      ConnectCliques(plan, collectives, devices));
  const int threads = options.threads_per_device > 0
                          ? options.threads_per_device
                          : static_cast<int>(AllowedCpus().size()) / plan.grid.size();
  std::vector<absl::StatusOr<std::unique_ptr<RankExecutor>>> executors(devices.size());
  const auto build = [&](int index) -> absl::StatusOr<std::unique_ptr<RankExecutor>> {
    runtime::RankResources resources{devices[index], std::move(communicators[index])};
    XL_ASSIGN_OR_RETURN(resources.arena, collectives.Allocate(memory.temporaries));
    if ((resources.arena.kind() == MemoryKind::kDevice) != (stream != nullptr)) {
      return InvalidArgument("the module was compiled for ", stream ? "a GPU" : "the CPU",
                             ", and the backend is not for that");
    }
    resources.stream = stream;
    if (threads > 1) resources.workers = plan.device->CreateWorkers(threads);
    if (options.time_instructions || options.record_timeline) {
      resources.recorder.emplace(options.record_timeline);
    }
    return RankExecutor::Create(executable.plan_, std::move(resources));
  };
  // A new thread allocates from a heap of its own, so that ranks share no cache lines.
  std::vector<std::jthread> builders;
  XL_RETURN_IF_ERROR(StartThreads(0, static_cast<int>(devices.size()), builders,
                                  [&](int index) { executors[index] = build(index); }));
  builders.clear();
  LoadedExecutable loaded(executable, collectives);
  loaded.on_gpu_ = stream != nullptr;
  for (auto& executor : executors) {
    XL_RETURN_IF_ERROR(executor.status());
    loaded.devices_.emplace_back(*std::move(executor), plan.arguments.size() + plan.results.size());
  }
  return loaded;
}

// One allocation serves all the buffers, since each costs a mapping in every peer.
absl::StatusOr<DeviceBuffers> LoadedExecutable::AllocateBuffers(bool donate) const {
  const std::vector<Shape>& arguments = executable_.parameter_shapes();
  const std::vector<Shape>& results = executable_.result_shapes();
  if (!on_gpu_) XL_RETURN_IF_ERROR(executable_.CheckMemoryFits(static_cast<int>(devices_.size())));
  const auto donor = [&](int result) {
    return donate ? executable_.DonatableArgument(result) : std::nullopt;
  };
  int64_t bytes = 0;
  for (const Shape& shape : arguments) bytes += RoundUp(shape.byte_size(), kCacheLineBytes);
  for (int i = 0; i < results.size(); ++i) {
    if (!donor(i)) bytes += RoundUp(results[i].byte_size(), kCacheLineBytes);
  }
  XL_ASSIGN_OR_RETURN(Buffer allocated, collectives_->Allocate(bytes));
  const auto all = std::make_shared<Buffer>(std::move(allocated));
  std::byte* next = all->data();
  const auto cut = [&](const Shape& shape) {
    std::byte* start = std::exchange(next, next + RoundUp(shape.byte_size(), kCacheLineBytes));
    return Buffer(std::shared_ptr<std::byte>(all, start), shape.byte_size(), all->kind());
  };
  DeviceBuffers buffers;
  for (const Shape& shape : arguments) buffers.arguments.push_back(cut(shape));
  for (int i = 0; i < results.size(); ++i) {
    const std::optional<int> argument = donor(i);
    buffers.results.push_back(argument ? buffers.arguments[*argument] : cut(results[i]));
  }
  return buffers;
}

absl::Status LoadedExecutable::ForEachDevice(
    const std::function<absl::Status(int, LoadedDevice&)>& function) {
  std::mutex mutex;
  absl::Status first_error;
  const auto fail = [&](const absl::Status& error) {
    const std::lock_guard lock(mutex);
    first_error.Update(error);
    for (LoadedDevice& device : devices_) device.Abort(first_error);
  };
  const auto run = [&](int index) {
    if (const absl::Status status = function(index, devices_[index]); !status.ok()) fail(status);
  };
  std::vector<std::jthread> threads;
  const absl::Status started = StartThreads(1, static_cast<int>(devices_.size()), threads, run);
  started.ok() ? run(0) : fail(started);
  threads.clear();
  return first_error;
}

absl::StatusOr<std::vector<std::vector<Literal>>> LoadedExecutable::Run(
    const std::vector<std::vector<Literal>>& arguments) {
  if (!arguments.empty() && arguments.size() != devices_.size()) {
    return InvalidArgument("expected arguments for ", devices_.size(), " devices, found ",
                           arguments.size());
  }
  const std::vector<Literal> none;
  std::vector<std::vector<Literal>> results(devices_.size());
  XL_RETURN_IF_ERROR(ForEachDevice([&](int index, LoadedDevice& device) -> absl::Status {
    XL_ASSIGN_OR_RETURN(
        results[index],
        RunWithLiterals(executable_, device, arguments.empty() ? none : arguments[index]));
    return absl::OkStatus();
  }));
  return results;
}

absl::StatusOr<std::vector<std::vector<Literal>>> RunOnThreads(
    absl::string_view hlo_text, const std::vector<std::vector<Literal>>& arguments,
    const CompileOptions& options) {
  XL_ASSIGN_OR_RETURN(const Executable executable, Executable::Compile(hlo_text, options));
  XL_ASSIGN_OR_RETURN(const std::unique_ptr<Collectives> threads, CreateCollectives("threads"));
  XL_ASSIGN_OR_RETURN(LoadedExecutable loaded, LoadedExecutable::Load(executable, *threads));
  return loaded.Run(arguments);
}

}  // namespace xla_like
