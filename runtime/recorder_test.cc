#include "xla_like/runtime/recorder.h"

#include "xla_like/core/test_support.h"

namespace xla_like::runtime {
namespace {

class RecorderTest : public testing::Test {
 protected:
  Step NamedStep(std::string name) {
    HloInstruction* instruction = computation_->AddParameter(Shape(ElementType::kF32, {3}));
    instruction->set_name(std::move(name));
    return {.instruction = instruction};
  }

  HloModule module_{"test"};
  HloComputation* computation_ = module_.AddComputation("main");
  Recorder recorder_{true};
};

TEST_F(RecorderTest, AStepsTimeLeavesOutTheStepsInsideIt) {
  const Step outer = NamedStep("outer"), inner = NamedStep("inner");
  const Recorder::Span span = recorder_.Begin();
  recorder_.End(recorder_.Begin(), Recorder::Activity::kStep, &inner);
  recorder_.End(recorder_.Begin(), Recorder::Activity::kWait, &inner);
  recorder_.End(span, Recorder::Activity::kStep, &outer);

  const std::vector<InstructionTime> times = recorder_.InstructionTimes();
  ASSERT_EQ(times.size(), 2);
  const Recorder::Slice& whole = recorder_.slices().back();
  EXPECT_EQ(times[0].nanoseconds + times[1].nanoseconds, whole.end - whole.begin);
  EXPECT_EQ(times[0].calls + times[1].calls, 2);
}

TEST_F(RecorderTest, TheTimelineIsBoundedAndTheTotalsAreNot) {
  const Step step = NamedStep("x");
  for (size_t i = 0; i < Recorder::kMaxSlices + 7; ++i) {
    recorder_.End(recorder_.Begin(), Recorder::Activity::kStep, &step);
  }
  EXPECT_EQ(recorder_.slices().size(), Recorder::kMaxSlices);
  EXPECT_EQ(recorder_.dropped_slices(), 7);
  EXPECT_EQ(recorder_.InstructionTimes()[0].calls, Recorder::kMaxSlices + 7);
}

TEST_F(RecorderTest, NamesStayTextInTheTrace) {
  const Step step = NamedStep("a\"},\n\\\xff");
  recorder_.End(recorder_.Begin(), Recorder::Activity::kStep, &step);
  const std::string timeline = EncodeTimeline(recorder_, DeviceId(3));
  XL_ASSERT_OK_AND_ASSIGN(const std::string trace, MergeTimelines({&timeline, 1}));
  EXPECT_TRUE(absl::StrContains(trace, "\"name\":\"a\\\"},\\n\\\\\uFFFD\"")) << trace;
}

}  // namespace
}  // namespace xla_like::runtime
