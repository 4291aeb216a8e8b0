// Compiles HLO and runs it, on one process or on many. Link //xla_like:client.
//
//   Client            This process's devices, their backend, and its place in a job.
//   Executable        A module compiled for a grid of devices (executable.h).
//   LoadedExecutable  The same with memory and communicators, ready to run (loaded_executable.h).

#ifndef XLA_LIKE_CLIENT_H_
#define XLA_LIKE_CLIENT_H_

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/communicator.h"            // IWYU pragma: export
#include "xla_like/executable.h"              // IWYU pragma: export
#include "xla_like/hlo/builder.h"             // IWYU pragma: export
#include "xla_like/hlo/printer.h"             // IWYU pragma: export
#include "xla_like/hlo/proto/module_proto.h"  // IWYU pragma: export
#include "xla_like/loaded_executable.h"       // IWYU pragma: export

namespace xla_like {

class TaskBackends;
struct TaskOptions;

struct ClientOptions {
  // "auto", "threads", "shm", "tcp", "gloo", "nccl", or one from RegisterCollectives. With "nccl",
  // each device is a GPU.
  std::string backend = "auto";
  // A backend for this client alone, in place of the named one.
  CollectivesFactory make_backend;
  // The timeout, algorithm and so on. Join supplies the store and the address.
  CollectivesOptions collectives;
  // Of the whole job. By default, Join has one for each task, and Create has one GPU, or as many
  // CPU devices as each module asks for.
  int num_devices = 0;
  // For Create with a store that other processes share: those of this process. Empty: all.
  std::vector<DeviceId> devices;
};

// What is left out comes from the XLA_LIKE_ variables, and then from the launcher: torchrun, Open
// MPI, MPICH, Slurm or Kubernetes. With none of them, the job is this one process.
struct JoinOptions {
  std::optional<int> task_id;
  std::optional<int> num_tasks;
  // Where task 0 listens: "HOST:PORT", or "@NAME" within one host. Each job needs its own.
  std::string address;
  // Tells this job from an earlier one at the same address.
  std::string job_id;
  // Where peers on other hosts reach this task. Empty: the one that routes to task 0.
  std::string interface;
  // Holds ca.crt, tls.crt and tls.key, to encrypt the connections to task 0.
  std::string tls_folder;
  // Anything that the tasks must agree on, such as the program's version.
  std::string fingerprint;
};

// Clients share nothing, and what one has loaded or allocated may outlive it. Thread-safe. A client
// starts threads, so fork first.
class Client {
 public:
  // For this process alone, or for processes that meet through `options.collectives.store`.
  static absl::StatusOr<std::unique_ptr<Client>> Create(ClientOptions options = {});
  // Returns once all the job's tasks have joined. They hold the devices in blocks, in task order.
  static absl::StatusOr<std::unique_ptr<Client>> Join(const JoinOptions& job = {},
                                                      ClientOptions options = {});

  // Leaves the job without waiting. Task 0 takes the job's store with it, so call Finish first.
  ~Client();

  int task_id() const { return task_id_; }
  int num_tasks() const { return num_tasks_; }
  // Of the whole job, and of this process. Zero and empty where each module has its own number.
  int num_devices() const { return num_devices_; }
  std::span<const DeviceId> devices() const { return devices_; }

  // For memory and communicators of your own. The `index` among devices() matters only for GPUs.
  Collectives& collectives(int index = 0) const;

  // As Executable::Compile, with this client's kind of device. A module that says nothing of its
  // devices gets a replica on each.
  absl::StatusOr<Executable> Compile(std::unique_ptr<HloModule> module,
                                     CompileOptions options = {}) const;
  absl::StatusOr<Executable> Compile(absl::string_view hlo, CompileOptions options = {}) const;

  // Every process loads the same executables in the same order; it returns once they all have. An
  // executable with fewer devices than the job runs on the first ones. All that are loaded on a
  // device share its queue.
  absl::StatusOr<LoadedExecutable> Load(const Executable& executable, LoadOptions options = {});

  // Fails all that this client has loaded or will load, and tells the other tasks why.
  void Abort(const absl::Status& reason);
  // Waits until every task has called it, and leaves the job. An error names a task that failed.
  absl::Status Finish();

 private:
  Client();
  absl::Status Open(const std::optional<TaskOptions>& task, ClientOptions options);
  absl::StatusOr<std::vector<LoadedDevice::Home>> HomesFor(const Executable& executable);

  std::unique_ptr<TaskBackends> backends_;
  bool uses_gpus_ = false;
  int task_id_ = 0, num_tasks_ = 1, num_devices_ = 0;
  std::vector<DeviceId> devices_;
  int threads_per_device_ = 0;

  std::mutex load_mutex_;  // Cliques must be connected in one order.
  std::mutex mutex_;
  absl::Status failure_;
  std::vector<std::shared_ptr<runtime::ExecutionQueue>> queues_;  // By place among the devices.
};

}  // namespace xla_like

#endif  // XLA_LIKE_CLIENT_H_
