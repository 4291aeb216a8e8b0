// The distributed FFT: plan it once, load it, and run it many times.

#ifndef XLA_LIKE_FFT_H_
#define XLA_LIKE_FFT_H_

#include <functional>
#include <utility>

#include "absl/status/statusor.h"
#include "xla_like/core/collectives.h"
#include "xla_like/executable.h"
#include "xla_like/loaded_executable.h"
#include "xla_like/programs/fft/plan.h"

namespace xla_like {

// Immutable. Like compiling, planning starts no thread, so a process may plan and then fork.
class DistributedFft {
 public:
  static absl::StatusOr<DistributedFft> Plan(const FftProblem& problem, int ranks,
                                             const FftOverrides& overrides = {},
                                             const CompileOptions& options = {});

  // Its layouts say which elements each rank supplies and gets.
  const FftPlan& plan() const { return plan_; }
  const Executable& executable() const { return executable_; }

 private:
  DistributedFft(FftPlan plan, Executable executable)
      : plan_(std::move(plan)), executable_(std::move(executable)) {}

  FftPlan plan_;
  Executable executable_;
};

// A transform with its memory and communicators, for this process's ranks.
class LoadedFft {
 public:
  // Returns once the processes of the other ranks have loaded too. `collectives` must outlive the
  // result.
  static absl::StatusOr<LoadedFft> Load(const DistributedFft& fft, Collectives& collectives,
                                        const LoadOptions& options = {});

  const FftPlan& plan() const { return plan_; }
  LoadedExecutable& loaded() { return loaded_; }

  // Zeroed memory for one rank's input or output, or both, which peers reach without copies.
  absl::StatusOr<Buffer> AllocateShard() const;

  // Every rank calls it, each on a thread of its own. Passing one buffer twice donates the input,
  // which saves a shard of memory; otherwise the input is left unchanged.
  absl::Status Execute(int rank, const BufferView& input, const BufferView& output);

  // Calls `function` for all of this process's ranks at once. A failure aborts them all.
  absl::Status ForEachRank(const std::function<absl::Status(int rank)>& function);

  // For row-major arrays that fit in one process, of the shapes `plan().input.whole` and
  // `plan().output.whole`. It reads and writes the parts of this process's ranks.
  absl::Status TransformWhole(const BufferView& input, const BufferView& output);

 private:
  LoadedFft(FftPlan plan, LoadedExecutable loaded, Collectives& collectives)
      : plan_(std::move(plan)), loaded_(std::move(loaded)), collectives_(&collectives) {}

  FftPlan plan_;
  LoadedExecutable loaded_;
  Collectives* collectives_;
  std::vector<Buffer> shards_;  // TransformWhole's, one for each of loaded().devices().
};

}  // namespace xla_like

#endif  // XLA_LIKE_FFT_H_
