// Random programs give the same results with all the passes, with some, and with none.

#include <random>

#include "tests/passes/random_module.h"
#include "xla_like/tests/passes/comparison.h"

namespace xla_like {
namespace {

// --gtest_random_seed=N tries other programs.
uint32_t Seed(int index) { return GTEST_FLAG_GET(random_seed) * 1000 + index; }

TEST(RandomProgramsTest, PassesChangeNoResult) {
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(SameResults(RandomModuleText(Seed(i)), {.optimize = false}, {}));
  }
}

TEST(RandomProgramsTest, NoPassNeedsAnother) {
  for (int i = 100; i < 130; ++i) {
    std::mt19937 random(Seed(i));
    PipelineOptions some;
    for (const HloPass& pass : AllPasses()) {
      if (!pass.required && random() % 2 == 0) some.disabled.emplace_back(pass.name);
    }
    ASSERT_TRUE(SameResults(RandomModuleText(Seed(i)), {.optimize = false}, some))
        << "without " << testing::PrintToString(some.disabled);
  }
}

}  // namespace
}  // namespace xla_like
