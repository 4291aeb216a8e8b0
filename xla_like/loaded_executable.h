// An executable with its memory and communicators, ready to run on this process's devices.

#ifndef XLA_LIKE_LOADED_EXECUTABLE_H_
#define XLA_LIKE_LOADED_EXECUTABLE_H_

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/core/collectives.h"
#include "xla_like/executable.h"
#include "xla_like/hlo/literal.h"
#include "xla_like/runtime/profile.h"

namespace xla_like {

namespace runtime {
class RankExecutor;
}  // namespace runtime

struct LoadOptions {
  // This process's devices. Empty: all of them.
  std::vector<DeviceId> devices;
  // For one device's kernels. 0: the cores that the process may use, over the grid's devices.
  int threads_per_device = 0;
  bool time_instructions = false;
  bool record_timeline = false;
};

// One buffer for each of Executable::parameter_shapes and result_shapes, row-major.
struct DeviceBuffers {
  std::vector<Buffer> arguments;
  std::vector<Buffer> results;
};

// One device. Its methods run on the calling thread, and one thread at a time may call them, Abort
// aside. Every device of the grid must make the same calls to Execute and Barrier.
class LoadedDevice {
 public:
  LoadedDevice(std::unique_ptr<runtime::RankExecutor> executor, size_t num_buffers);
  LoadedDevice(LoadedDevice&&) noexcept;
  ~LoadedDevice();

  DeviceId id() const;

  // Leaves the arguments unchanged, unless one is donated: passed also as the result that
  // Executable::DonatableArgument allows. Results overlap nothing else. Nothing is pending once
  // this returns. An error reaches the peers too, and ends the use of this executable.
  absl::Status Execute(const DeviceBuffers& buffers);
  // The same on any contiguous memory that is aligned for its element type. A GPU copies host
  // memory in and out.
  absl::Status Execute(std::span<const BufferView> arguments, std::span<const BufferView> results);

  // Returns once every device of the grid has called it.
  absl::Status Barrier();
  // From any thread: fails this device's communication, and with it the peers'.
  void Abort(const absl::Status& reason);

  // Needs LoadOptions::time_instructions. The slowest comes first.
  std::vector<InstructionTime> InstructionTimes() const;
  // Needs LoadOptions::record_timeline. Opaque bytes, for MergeTimelines.
  std::string Timeline() const;

 private:
  std::unique_ptr<runtime::RankExecutor> executor_;
  std::vector<BufferView> views_;
};

class LoadedExecutable {
 public:
  // Connects every clique, so it returns once the processes of the other devices have loaded too.
  // `collectives` must outlive the result.
  static absl::StatusOr<LoadedExecutable> Load(const Executable& executable,
                                               Collectives& collectives,
                                               const LoadOptions& options = {});

  const Executable& executable() const { return executable_; }
  // In the order of LoadOptions::devices.
  std::span<LoadedDevice> devices() { return devices_; }

  // Zeroed buffers for one device, in the memory that collectives move without copies. With
  // `donate`, each result that Executable::DonatableArgument allows shares its argument's buffer.
  absl::StatusOr<DeviceBuffers> AllocateBuffers(bool donate = false) const;

  // Calls `function` for all of devices() at once, on a thread each. A failure aborts them all,
  // so that no peer waits; the first one is returned.
  absl::Status ForEachDevice(const std::function<absl::Status(int index, LoadedDevice&)>& function);

  // One execution on all of devices(), with a list of arguments and of results for each. The list
  // of lists may be empty if the module takes no arguments.
  absl::StatusOr<std::vector<std::vector<Literal>>> Run(
      const std::vector<std::vector<Literal>>& arguments);

 private:
  LoadedExecutable(Executable executable, Collectives& collectives)
      : executable_(std::move(executable)), collectives_(&collectives) {}

  Executable executable_;
  Collectives* collectives_;
  bool on_gpu_ = false;
  std::vector<LoadedDevice> devices_;
};

// Compiles `hlo_text` and runs it once, with every device a thread of this process.
absl::StatusOr<std::vector<std::vector<Literal>>> RunOnThreads(
    absl::string_view hlo_text, const std::vector<std::vector<Literal>>& arguments,
    const CompileOptions& options = {});

}  // namespace xla_like

#endif  // XLA_LIKE_LOADED_EXECUTABLE_H_
