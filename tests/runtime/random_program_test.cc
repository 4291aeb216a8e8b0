#include "tests/runtime/random_program.h"

#include <random>

#include "tests/runtime/support.h"

namespace xla_like {
namespace {

using Array = RandomProgram::Array;

Array Joined(const PerDevice& values) {
  Array all;
  for (const Ints& device : values) all.insert(all.end(), device.begin(), device.end());
  return all;
}

std::vector<Array> RandomizeArguments(Job& job, uint32_t seed) {
  std::minstd_rand random(seed + 1);
  std::vector<Array> arguments;
  for (int index = 0; index < job.executable().parameter_shapes().size(); ++index) {
    for (DeviceBuffers& device : job.buffers) {
      for (uint32_t& element : device.arguments[index].As<uint32_t>()) element = random();
    }
    arguments.push_back(Joined(job.Argument(index)));
  }
  return arguments;
}

// Twice without donation, since a loop may begin in another buffer the second time, and then with.
void ExpectAgreesWithModel(uint32_t seed, int width, const CompileOptions& options) {
  const RandomProgram program = RandomProgram::Generate(seed, width);
  SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", program.text));
  const auto job = Job::Start(program.text, options);
  ASSERT_TRUE(job);
  const std::vector<Array> results = program.model(RandomizeArguments(*job, seed));
  for (int run = 0; run < 3; ++run) {
    if (run == 2) job->Donate();
    XL_ASSERT_OK(job->Execute());
    for (int index = 0; index < results.size(); ++index) {
      ASSERT_TRUE(Joined(job->Result(index)) == results[index])
          << "run " << run << ", result " << index << "\n"
          << job->executable().ThunksText();
    }
  }
}

// --gtest_random_seed=N tries other programs.
void ExpectAllAgree(int count, int width, const CompileOptions& options) {
  const uint32_t first = GTEST_FLAG_GET(random_seed) * 1000 + width;
  for (uint32_t seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    ExpectAgreesWithModel(seed, width, options);
  }
}

TEST(RandomPrograms, AsWritten) { ExpectAllAgree(150, 8, kUnoptimised); }

TEST(RandomPrograms, Optimised) { ExpectAllAgree(100, 16, {}); }

TEST(RandomPrograms, WithoutReuse) {
  ExpectAllAgree(20, 4, {.passes = {.optimize = false}, .reuse_buffers = false});
}

TEST(RandomPrograms, WithArraysTooLargeToPackOrHold) { ExpectAllAgree(20, 1028, kUnoptimised); }

}  // namespace
}  // namespace xla_like
