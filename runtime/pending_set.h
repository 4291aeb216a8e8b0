// The communication that one rank has started and that has not finished.

#ifndef XLA_LIKE_RUNTIME_PENDING_SET_H_
#define XLA_LIKE_RUNTIME_PENDING_SET_H_

#include <condition_variable>
#include <functional>
#include <mutex>

#include "xla_like/core/future.h"

namespace xla_like::runtime {

struct Step;

// Lives with whoever issues the operation, so that adding it to the set allocates nothing.
struct Pending {
  const Step* step = nullptr;
  // The same for the collectives of one clique, which finish in order. Null for a send or receive.
  const void* queue = nullptr;
  std::function<void()> on_success;

  Future future;
  Pending* next = nullptr;
  bool watched = false;
};

// For one thread. The methods that return an operation remove it, and leave its future to be read.
class PendingSet {
 public:
  // Waits for callbacks, which may still be running on other threads.
  ~PendingSet();

  bool empty() const { return first_ == nullptr; }
  int num_collectives() const { return num_collectives_; }
  void Add(Pending& operation, Future future);

  // Advances the `limit` oldest operations. Null if none of them has finished.
  Pending* TakeFinished(int limit);
  // Advances all operations until any one has finished. The set is not empty.
  Pending& WaitForAny();

 private:
  Pending& Unlink(Pending** link);
  Pending& SleepUntilAny();

  Pending* first_ = nullptr;
  Pending** end_ = &first_;
  int num_collectives_ = 0;
  bool one_queue_ = true;

  std::mutex mutex_;
  std::condition_variable changed_;
  int64_t callbacks_registered_ = 0;
  int64_t callbacks_run_ = 0;  // Guarded by `mutex_`.
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_PENDING_SET_H_
