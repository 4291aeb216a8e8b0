#include "xla_like/backends/cpu/kernels/workers.h"

#include <gtest/gtest.h>

namespace xla_like {
namespace {

TEST(WorkersTest, EachItemRunsOnceEvenWithSeveralCallers) {
  Workers workers(3);
  const auto call_repeatedly = [&] {
    for (int64_t count = 0; count < 200; ++count) {
      std::vector<int> runs(count);
      ParallelFor(&workers, count, kWorkPerThread, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) ++runs[i];
      });
      EXPECT_EQ(runs, std::vector<int>(count, 1));
    }
  };
  std::thread other(call_repeatedly);
  call_repeatedly();
  other.join();
}

TEST(WorkersTest, PiecesRunAtTheSameTime) {
  Workers workers(2);
  std::atomic<int> arrived = 0;
  ParallelFor(&workers, 2, kWorkPerThread, [&](int64_t begin, int64_t end) {
    ASSERT_EQ(end - begin, 1);
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
  });
  EXPECT_EQ(arrived, 2);
}

}  // namespace
}  // namespace xla_like
