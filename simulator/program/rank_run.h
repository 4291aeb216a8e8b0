// One simulated rank's way through a plan.

#ifndef XLA_LIKE_SIMULATOR_PROGRAM_RANK_RUN_H_
#define XLA_LIKE_SIMULATOR_PROGRAM_RANK_RUN_H_

#include <map>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "xla_like/simulator/program/meetings.h"
#include "xla_like/simulator/program/plan_run.h"
#include "xla_like/simulator/program/rank_clock.h"
#include "xla_like/simulator/program/scalars.h"

namespace xla_like::simulator {

// What the ranks of one run share.
struct RunContext {
  const runtime::Plan& plan;
  const StepCosts& costs;
  const RunSettings& settings;
  RunResult result;
  std::optional<Meetings> meetings;  // Empty if one rank stands for all.
  std::vector<int> runnable;
  std::mt19937_64 random;
  int64_t steps_left;
  bool control_varies_by_rank = false;
};

// Steps start in the plan's order, and each waits for the communication that it depends on.
class RankRun {
 public:
  RankRun(RunContext& context, int device);

  // Until it ends, needs a peer that has not got far enough, or has used up the steps.
  void Run();

  bool finished() const { return calls_.empty(); }
  const Split& now() const { return clock_.now(); }
  // Of a rank that has not finished: the communication that it waits for, or else where it is.
  const HloInstruction& position() const;

 private:
  // Communication that has been issued.
  struct Ticket {
    int routine, step;
    double weight;
    Meetings::Id meeting;
    Split begin;
    bool takes_part;
  };
  struct Loop {
    Scalars state;
    int64_t iteration = 0;
    bool in_body = false;
    // Once it is known that the loop is too long to follow: when its measured part began, and how
    // many times that part stands for itself.
    Split mark;
    double repeats = 1;
  };
  struct Call {
    int routine;
    Scalars parameters;
    double weight;  // How many real calls this one stands for.
    int next = 0;
    std::map<int, Ticket> pending;  // By step.
    std::optional<ScalarValues> scalars;
    // Of the step `next`, if it is a loop or a conditional that has begun.
    std::optional<double> began_at;
    std::optional<Loop> loop;
  };

  // These return false if the rank must wait for a peer.
  bool Advance();
  bool SettlePending(Call& call, int step);
  bool Settle(const Ticket& ticket);

  void StartStep(Call& call);
  void FinishStep(Call& call, double began_at);
  Ticket Issue(const Call& call);
  void AwaitTransfer(const HloInstruction& done);
  void RunKernel(const Call& call);

  void StartLoop(Call& call, const runtime::WhileAction& action);
  void ContinueLoop(Call& call, Loop& loop, const runtime::WhileAction& action);
  // Whether the loop goes on, and how often it runs in all if that is known, or else kNone.
  std::pair<bool, int64_t> TestLoop(const HloInstruction& instruction, int64_t trip_count,
                                    const Loop& loop);
  void StartBranch(Call& call, const runtime::ConditionalAction& action);
  const Scalars& ScalarsOf(Call& call, const HloInstruction& instruction);

  const runtime::Step& StepAt(int routine, int step) const {
    return context_->plan.routines[routine].steps[step];
  }
  void Record(runtime::Recorder::Activity activity, const runtime::Step* step, double began_at);

  RunContext* context_;
  DeviceId device_;
  RankClock clock_;
  std::vector<Call> calls_;
  std::optional<Ticket> awaited_;  // Holds up everything.
  std::vector<Ticket> transfers_;  // Those that a later EndTransferAction ends.
  int loop_depth_ = 0;
};

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_PROGRAM_RANK_RUN_H_
