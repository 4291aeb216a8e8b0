// The threads over which one rank spreads a large kernel.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_WORKERS_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_WORKERS_H_

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace xla_like {

class Workers {
 public:
  using RangeFunction = absl::FunctionRef<void(int64_t begin, int64_t end)>;

  // The caller counts as one thread. The others start when they are first needed.
  explicit Workers(int num_threads) : num_threads_(num_threads) {}
  ~Workers();

  int num_threads() const { return num_threads_; }

  // Covers [0, count) with ranges of at least `grain`. A caller that finds the threads in use does
  // the work itself.
  void Run(int64_t count, int64_t grain, RangeFunction function);

 private:
  void StartThreads();
  void Serve();
  void TakePieces();

  const int num_threads_;
  std::vector<std::thread> threads_;
  std::atomic<bool> in_use_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<uint32_t> generation_ = 0;
  // The job. A thread reads it only while it holds one of the pieces.
  const RangeFunction* function_ = nullptr;
  int64_t count_ = 0;
  int32_t pieces_ = 0;
  std::atomic<int32_t> untaken_ = 0;
  std::atomic<int32_t> unfinished_ = 0;
};

// Roughly the number of simple element operations that repays handing work to another thread.
inline constexpr int64_t kWorkPerThread = 1 << 17;

// Calls function(begin, end) over [0, count), where one item costs `work_per_item`.
template <typename Function>
void ParallelFor(Workers* workers, int64_t count, int64_t work_per_item, const Function& function) {
  if (workers == nullptr || count < 2 || count * work_per_item < 2 * kWorkPerThread) {
    function(int64_t{0}, count);
  } else {
    workers->Run(count, (kWorkPerThread + work_per_item - 1) / work_per_item, function);
  }
}

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_WORKERS_H_
