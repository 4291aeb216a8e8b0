// The corpus on the GPU's double. From its second execution on, a case is a graph.

#include <cstdlib>

#include "xla_like/tests/command_process.h"

namespace xla_like {
namespace {

TEST(GpuCorpusTest, EveryCasePasses) {
  const char* corpus = std::getenv("XLA_LIKE_CORPUS");
  ASSERT_NE(corpus, nullptr);
  EXPECT_TRUE(RunCommand({"test", corpus, "--backend", "nccl", "--share_gpu", "--num_repeats", "3"})
                  .Printed({"PASS ", " passed, 0 failed"}));
}

}  // namespace
}  // namespace xla_like
