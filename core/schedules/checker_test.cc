#include "xla_like/core/schedules/checker.h"

#include "xla_like/core/test_support.h"

namespace xla_like::schedules {
namespace {

const Place kIn = Place::Input(0, 0);
const Place kOut = Place::Output(0, 0);

using Writer = std::function<void(const Problem&, StepList&)>;

struct Setting {
  int num_ranks = 2;
  OperationKind kind = OperationKind::kAllReduce;
  bool in_place = false;
  bool keeps_rank_order = false;
};

// Checks a one-stage algorithm on two elements.
absl::Status Check(const Writer& writer, const Setting& setting = {}) {
  static const Writer* current;
  current = &writer;
  const Algorithm algorithm = {
      .keeps_order = setting.keeps_rank_order,
      .supports = [](Pattern pattern) { return pattern == Pattern::kAllReduce; },
      .stages = [](const Group&) { return 1; },
      .write_stage = [](const Phase& p, int, StepList& steps) { (*current)(*p.problem, steps); },
  };
  std::vector<Problem> problems(setting.num_ranks);
  for (int rank = 0; rank < setting.num_ranks; ++rank) {
    problems[rank] = {setting.kind, rank, setting.num_ranks,
                      setting.kind == OperationKind::kBarrier ? 0 : 2, 2};
  }
  const Plan plan = Plan::Flat(algorithm, Topology::Grid({{setting.num_ranks}}));
  return CheckSchedules(plan, problems, setting.in_place);
}

Place Next(const Problem& problem) { return Place::Peer(problem.Neighbor(1)); }

void Send(const Problem& problem, StepList& steps) { steps.Add(2).From(kIn).To(Next(problem)); }

// Puts rank 1's contribution first.
void Sum(const Problem& problem, StepList& steps) {
  const bool first = problem.rank == 1;
  steps.Add(2).From(first ? kIn : Next(problem)).From(first ? Next(problem) : kIn).To(kOut);
}

void SendAndSum(const Problem& problem, StepList& steps) {
  Send(problem, steps);
  Sum(problem, steps);
}

Writer AfterSend(const Writer& rest) {
  return [rest](const Problem& problem, StepList& steps) {
    Send(problem, steps);
    rest(problem, steps);
  };
}

TEST(CheckerTest, AcceptsASoundSchedule) { XL_EXPECT_OK(Check(SendAndSum, {.in_place = true})); }

TEST(CheckerTest, RejectsWrongContributions) {
  auto missing = [](const Problem& p, StepList& steps) { steps.Add(2).From(Next(p)).To(kOut); };
  EXPECT_TRUE(FailsWith(Check(AfterSend(missing)), {"rank 0", "missing"}));
  auto twice = [](const Problem& p, StepList& steps) {
    steps.Add(2).From(kIn).From(Next(p)).From(kIn).To(kOut);
  };
  EXPECT_TRUE(FailsWith(Check(AfterSend(twice)), {"counted twice"}));
  auto shifted = [](const Problem& p, StepList& steps) {
    steps.Add(1).From(Place::Input(0, 1)).To(Next(p));
    steps.Add(1).From(kIn).From(Next(p)).To(kOut);
  };
  EXPECT_TRUE(FailsWith(Check(shifted), {"different positions"}));
  EXPECT_TRUE(FailsWith(Check([](const Problem&, StepList&) {}), {"unwritten"}));
}

TEST(CheckerTest, RejectsWrongArithmetic) {
  EXPECT_TRUE(FailsWith(Check(SendAndSum, {.keeps_rank_order = true}), {"rank order"}));
  auto own_first = [](const Problem& p, StepList& steps) {
    steps.Add(2).From(kIn).From(Next(p)).To(kOut);
  };
  EXPECT_TRUE(FailsWith(Check(AfterSend(own_first)), {"bits may differ"}));
  auto rounds_early = [](const Problem& p, StepList& steps) {
    steps.Add(2).From(kIn).From(Place::Peer(p.Neighbor(-1))).To(Next(p));
  };
  EXPECT_TRUE(FailsWith(Check(AfterSend(rounds_early), {.num_ranks = 3}), {"rounded"}));
}

TEST(CheckerTest, RejectsDeadlocks) {
  auto receives_first = [](const Problem& p, StepList& steps) {
    Sum(p, steps);
    Send(p, steps);
  };
  EXPECT_TRUE(FailsWith(Check(receives_first), {"deadlock: rank 0 waits for rank 1"}));
  auto burst = [](int frames) {
    return [frames](const Problem& p, StepList& steps) {
      for (int i = 0; i < frames; ++i) Send(p, steps);
      for (int i = 0; i < frames; ++i) Sum(p, steps);
    };
  };
  XL_EXPECT_OK(Check(burst(kFramesInFlight)));
  EXPECT_TRUE(FailsWith(Check(burst(kFramesInFlight + 1)), {"deadlock"}));
}

TEST(CheckerTest, RejectsOverwrites) {
  auto stages_in_output = [](const Problem& p, StepList& steps) {
    steps.Add(2).To(kOut);
    SendAndSum(p, steps);
  };
  XL_EXPECT_OK(Check(stages_in_output));
  EXPECT_TRUE(FailsWith(Check(stages_in_output, {.in_place = true}), {"overwritten"}));
  auto writes_input = [](const Problem& p, StepList& steps) { steps.Add(2).From(Next(p)).To(kIn); };
  EXPECT_TRUE(FailsWith(Check(AfterSend(writes_input)), {"writes to the input"}));
  auto two_frames = [](const Problem& p, StepList& steps) { steps.To(Next(p)); };
  EXPECT_TRUE(FailsWith(Check(AfterSend(two_frames)), {"two frames"}));
  auto overruns = [](const Problem&, StepList& steps) { steps.Add(2).To(Place::Scratch(1)); };
  EXPECT_TRUE(FailsWith(Check(overruns), {"out of bounds"}));
}

TEST(CheckerTest, RejectsFramesThatDoNotMatch) {
  EXPECT_TRUE(FailsWith(Check(AfterSend(SendAndSum)), {"left over"}));
  auto too_short = [](const Problem& p, StepList& steps) { steps.Add(1).From(Next(p)).To(kOut); };
  EXPECT_TRUE(FailsWith(Check(AfterSend(too_short)), {"not what the step expects"}));
}

TEST(CheckerTest, RejectsALeakyBarrier) {
  auto one_hop = [](const Problem& p, StepList& steps) {
    steps.Add(0).To(Next(p));
    steps.Add(0).From(Place::Peer(p.Neighbor(-1)));
  };
  XL_EXPECT_OK(Check(one_hop, {.kind = OperationKind::kBarrier}));
  EXPECT_TRUE(FailsWith(Check(one_hop, {3, OperationKind::kBarrier}), {"passes the barrier"}));
}

}  // namespace
}  // namespace xla_like::schedules
