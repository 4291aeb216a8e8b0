// What repeated executions cost and record.

#include <cstdlib>
#include <new>

#include "absl/strings/str_split.h"
#include "tests/runtime/support.h"

namespace {
thread_local int64_t allocations = 0;
}  // namespace

void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace xla_like {
namespace {

std::string Loop(int trips) {
  return Module(2, CountTo("more", "(s32[], s32[8])", trips) + R"(
body {
  s = (s32[], s32[8]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  x = s32[8] get-tuple-element(s), index=1
  one = s32[] constant(1)
  next = s32[] add(i, one)
  psum = s32[8] all-reduce(x), replica_groups={}, to_apply=sum
  moved = s32[8] collective-permute(psum), source_target_pairs={{0,1},{1,0}}
  swapped = s32[8] all-to-all(moved), replica_groups={}, dimensions={0}
  ROOT r = (s32[], s32[8]) tuple(next, swapped)
}
ENTRY main {
  x = s32[8] parameter(0)
  zero = s32[] constant(0)
  initial = (s32[], s32[8]) tuple(zero, x)
  ROOT loop = (s32[], s32[8]) while(initial), condition=more, body=body
})");
}

int64_t Count(absl::string_view text, absl::string_view part) {
  return std::ssize(std::vector<absl::string_view>(absl::StrSplit(text, part))) - 1;
}

// A backend makes the state for a late peer when it first needs it, so some executions allocate.
TEST(SteadyState, ExecutionsDoNotAllocate) {
  const auto job = Job::Start(Loop(5), {});
  ASSERT_TRUE(job);
  ASSERT_GT(allocations, 0);
  XL_ASSERT_OK(job->loaded().ForEachDevice([&](int index, LoadedDevice& device) -> absl::Status {
    int allocating = 0;
    for (int run = 0; run < 300; ++run) {
      const int64_t before = allocations;
      XL_RETURN_IF_ERROR(device.Execute(job->buffers[index]));
      allocating += allocations != before ? 1 : 0;
    }
    EXPECT_LE(allocating, 5);
    return absl::OkStatus();
  }));
}

TEST(SteadyState, InstructionsAreTimed) {
  const auto job = Job::Start(Loop(5), kUnoptimised, {.time_instructions = true});
  ASSERT_TRUE(job);
  for (int run = 0; run < 2; ++run) XL_ASSERT_OK(job->Execute());
  const std::vector<InstructionTime> times = job->device(1).InstructionTimes();
  const auto psum = std::ranges::find(times, "psum", &InstructionTime::name);
  ASSERT_NE(psum, times.end());
  EXPECT_EQ(psum->opcode, "all-reduce");
  EXPECT_EQ(psum->calls, 10);
  EXPECT_GT(psum->nanoseconds, 0);
  EXPECT_TRUE(std::ranges::is_sorted(times, std::greater(), &InstructionTime::nanoseconds));
}

TEST(SteadyState, TheTraceHasATrackForEachRank) {
  const auto job = Job::Start(Loop(5), kUnoptimised, {.record_timeline = true});
  ASSERT_TRUE(job);
  XL_ASSERT_OK(job->Execute());
  const std::string timelines[] = {job->device(0).Timeline(), job->device(1).Timeline()};
  XL_ASSERT_OK_AND_ASSIGN(const std::string trace, MergeTimelines(timelines));
  EXPECT_EQ(Count(trace, R"("name":"rank 1")"), 1);
  EXPECT_EQ(Count(trace, R"({"bytes":32,"input_bytes":32,"output_bytes":32},"cat":"all-reduce")"),
            10);
  EXPECT_GE(Count(trace, R"("ts":0.0})"), 2);
  EXPECT_EQ(Count(trace, R"("ts":-)"), 0);

  const std::string garbage[] = {"{"};
  EXPECT_TRUE(FailsWith(MergeTimelines(garbage).status(), {"not a device's timeline"}));
}

}  // namespace
}  // namespace xla_like
