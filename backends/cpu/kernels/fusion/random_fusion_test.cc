#include "xla_like/backends/cpu/kernels/random_graph.h"
#include "xla_like/backends/cpu/kernels/test_support.h"

namespace xla_like::kernels {
namespace {

TEST(RandomFusionTest, MatchesTheModel) {
  // With --gtest_repeat, each round takes new seeds.
  static int seed = 0;
  for (int trial = 0; trial < 210 && !HasFailure(); ++trial) {
    const RandomFusion graph = MakeRandomFusion(seed++);
    ExpectResults(graph.text, graph.arguments, graph.expected);
  }
}

}  // namespace
}  // namespace xla_like::kernels
