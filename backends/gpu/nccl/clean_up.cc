#include "xla_like/backends/gpu/nccl/clean_up.h"

#include <chrono>
#include <cstdlib>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace xla_like::gpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kLongestCleanUp{3};
constexpr std::chrono::seconds kLongestExit{20};

class CleanUp {
 public:
  explicit CleanUp(std::packaged_task<void()> task)
      : done_(task.get_future()), thread_(std::move(task)) {}

  // The thread is joined, because it is in CUDA again while its thread-local state is destroyed.
  bool EndsBy(Clock::time_point end) {
    if (done_.wait_until(end) == std::future_status::timeout) return false;
    std::call_once(joined_, [this] { thread_.join(); });
    return true;
  }

 private:
  const std::shared_future<void> done_;
  std::thread thread_;
  std::once_flag joined_;
};

struct CleanUps {
  static CleanUps& OfProcess() {
    static CleanUps& all = *new CleanUps;
    return all;
  }

  std::mutex mutex;
  std::vector<std::shared_ptr<CleanUp>> started;
};

// Exiting unloads CUDA and NCCL under the threads that are still inside them.
void AwaitCleanUps() {
  static const Clock::time_point end = Clock::now() + kLongestExit;
  CleanUps& all = CleanUps::OfProcess();
  const std::lock_guard lock(all.mutex);
  for (const std::shared_ptr<CleanUp>& clean_up : all.started) clean_up->EndsBy(end);
}

std::shared_ptr<CleanUp> Start(std::packaged_task<void()> task) {
  CleanUps& all = CleanUps::OfProcess();
  const std::lock_guard lock(all.mutex);
  std::erase_if(all.started, [](const auto& earlier) { return earlier->EndsBy(Clock::now()); });
  // The last handler runs first, and the libraries add theirs whenever a part of them is first
  // used.
  std::atexit(AwaitCleanUps);
  return all.started.emplace_back(std::make_shared<CleanUp>(std::move(task)));
}

}  // namespace

void DestroyInBackground(std::shared_ptr<void> object) try {
  std::packaged_task<void()> destroy([owned = std::move(object)]() mutable { owned.reset(); });
  Start(std::move(destroy))->EndsBy(Clock::now() + kLongestCleanUp);
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it was destroyed right here.
}

}  // namespace xla_like::gpu
