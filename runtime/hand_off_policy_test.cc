#include "xla_like/runtime/hand_off_policy.h"

#include <gtest/gtest.h>

namespace xla_like::runtime {
namespace {

struct Costs {
  int wakes = 0;
  int delays = 0;  // Executions that nobody came for, and for which the worker was not woken.
};

// Every `period`-th execution is left to the background.
Costs CostsOf(int period, int executions) {
  HandOffPolicy policy;
  Costs costs;
  for (int i = 1; i <= executions; ++i) {
    const bool is_prompt = i % period != 0;
    costs.wakes += policy.wakes() ? 1 : 0;
    costs.delays += !policy.wakes() && !is_prompt ? 1 : 0;
    is_prompt ? policy.NotePromptWait() : policy.NoteOtherUse();
  }
  return costs;
}

TEST(HandOffPolicy, RarelyWakesForACallerWhoAwaitsAtOnce) {
  EXPECT_LT(CostsOf(5000, 100'000).wakes, 100);
}

TEST(HandOffPolicy, RarelyDelaysAnyCaller) {
  for (int period = 1; period < 3000; period += 1 + period / 4) {
    EXPECT_LT(CostsOf(period, 100'000).delays, 400) << period;
  }
}

}  // namespace
}  // namespace xla_like::runtime
