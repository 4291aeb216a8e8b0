// Random programs give the same bits on every backend, with a process for each rank.

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "absl/strings/str_replace.h"
#include "tests/passes/random_module.h"
#include "tests/runtime/random_program.h"
#include "xla_like/core/schedules/selection.h"
#include "xla_like/core/test_support.h"
#include "xla_like/testing/matchers.h"
#include "xla_like/testing/run_hlo.h"

namespace xla_like::test {
namespace {

const CompileOptions kAsWritten = {.passes = {.optimize = false}};

// With a fraction, for floats, so that sums depend on their order.
Values RandomArguments(const Executable& executable, std::mt19937& random) {
  std::vector<Values> arguments;
  for (const Shape& shape : executable.parameter_shapes()) {
    std::vector<Literal> by_rank(executable.num_devices(), Literal(shape));
    for (Literal& values : by_rank) {
      for (int64_t i = 0; i < shape.element_count(); ++i) {
        values.SetDouble(i, static_cast<double>(random() % 2001) / 7 - 140);
      }
    }
    arguments.emplace_back(by_rank);
  }
  return arguments.size() == 1 ? arguments[0] : Values(arguments);
}

class RandomProgramsOn : public testing::TestWithParam<std::string> {
 protected:
  // --gtest_random_seed=N tries other programs. Gloo is slow to connect, and gets fewer.
  static std::vector<uint32_t> Seeds(int count) {
    std::vector<uint32_t> seeds(GetParam() == "gloo" ? count / 2 : count);
    std::iota(seeds.begin(), seeds.end(), GTEST_FLAG_GET(random_seed) * 1000 + 500);
    return seeds;
  }

  static std::string AnyAlgorithm(std::mt19937& random) {
    const std::vector<std::string> names =
        GetParam() == "tcp" || GetParam() == "gloo"
            ? schedules::AlgorithmNames(OperationKind::kAllReduce)
            : std::vector<std::string>{"direct", "staged"};
    return random() % 2 == 0 || GetParam() == "auto" ? "" : names[random() % names.size()];
  }

  // Integers do not depend on the algorithm or the passes. Floats may depend on both.
  static void ExpectSameAsOnThreads(const std::string& text, uint32_t seed, bool floats) {
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", text));
    std::mt19937 random(seed);
    XL_ASSERT_OK_AND_ASSIGN(const Executable as_written, Executable::Compile(text, kAsWritten));
    XL_ASSERT_OK_AND_ASSIGN(const Executable optimised, Executable::Compile(text));
    const Values arguments = RandomArguments(as_written, random);
    for (const Executable* executable : {&as_written, &optimised}) {
      const Outcome expected = RunHlo({"threads"}, floats ? *executable : as_written, arguments);
      XL_ASSERT_OK(expected.status());
      const Job job = {.backend = GetParam(),
                       .algorithm = floats ? "" : AnyAlgorithm(random),
                       .reproducible = floats};
      ASSERT_THAT(RunHlo(job, *executable, arguments), SameResultsAs(expected))
          << (executable == &optimised ? "optimised " : "as written ") << job.algorithm;
    }
  }

  // From messages that travel with their flag to ones of several frames.
  static std::string WithLoopsAndTransfers(uint32_t seed) {
    constexpr int kWidths[] = {4, 12, 260, 20'004};
    return RandomProgram::Generate(seed, kWidths[seed % std::size(kWidths)]).text;
  }
};

TEST_P(RandomProgramsOn, OfManyShapesAndGrids) {
  for (const uint32_t seed : Seeds(6)) ExpectSameAsOnThreads(RandomModuleText(seed), seed, false);
}

TEST_P(RandomProgramsOn, WithLoopsAndTransfers) {
  for (const uint32_t seed : Seeds(4)) {
    ExpectSameAsOnThreads(WithLoopsAndTransfers(seed), seed, false);
  }
}

TEST_P(RandomProgramsOn, OfFloatsWhenReproducible) {
  for (const uint32_t seed : Seeds(4)) {
    const std::string type = seed / 2 % 2 == 0 ? "f32" : "bf16";
    const std::string text = absl::StrReplaceAll(
        WithLoopsAndTransfers(seed + 100),
        {{"s32[4,", type + "[4,"}, {"s32[1,", type + "[1,"}, {"xor", "maximum"}});
    ExpectSameAsOnThreads(text, seed, true);
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomProgramsOn,
                         testing::Values("threads", "shm", "tcp", "gloo", "auto"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace xla_like::test
