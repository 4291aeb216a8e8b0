#include "xla_like/simulator/program/rank_run.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace xla_like::simulator {
namespace {

using Activity = runtime::Recorder::Activity;

// A longer loop is followed this far, and the second half of that stands for the rest.
int64_t FollowedIterations(int depth) { return depth == 1 ? 128 : depth == 2 ? 16 : 4; }

int64_t AssumedIterations(const RunSettings& settings, const std::string& loop) {
  auto given = settings.iterations.find(loop);
  if (given == settings.iterations.end()) given = settings.iterations.find("");
  return given == settings.iterations.end() ? 1 : given->second;
}

}  // namespace

RankRun::RankRun(RunContext& context, int device)
    : context_(&context), device_(device), clock_(context.settings) {
  calls_.push_back({static_cast<int>(context.plan.routines.size() - 1),
                    Scalars(context.plan.entry().parameters.size()), 1});
}

void RankRun::Run() {
  while (!finished() && --context_->steps_left > 0 && Advance()) continue;
  if (finished()) Record(Activity::kExecution, nullptr, 0);
}

const HloInstruction& RankRun::position() const {
  if (awaited_) return *StepAt(awaited_->routine, awaited_->step).instruction;
  const Call& call = calls_[0];
  const std::vector<runtime::Step>& steps = context_->plan.routines[call.routine].steps;
  return *steps[std::min<size_t>(call.next, steps.size() - 1)].instruction;
}

bool RankRun::Advance() {
  if (awaited_ && !Settle(*awaited_)) return false;
  awaited_.reset();
  Call& call = calls_.back();
  const runtime::Routine& routine = context_->plan.routines[call.routine];
  if (call.next == routine.steps.size()) {
    while (!call.pending.empty()) {
      if (!SettlePending(call, call.pending.begin()->first)) return false;
    }
    calls_.pop_back();
  } else if (call.loop) {
    ContinueLoop(call, *call.loop, std::get<runtime::WhileAction>(routine.steps[call.next].action));
  } else if (call.began_at) {
    FinishStep(call, *call.began_at);
  } else {
    if (!call.pending.empty()) {
      for (int32_t step : routine.predecessors[call.next]) {
        if (!SettlePending(call, step)) return false;
      }
    }
    StartStep(call);
  }
  return true;
}

bool RankRun::SettlePending(Call& call, int step) {
  const auto pending = call.pending.extract(step);
  if (pending.empty() || Settle(pending.mapped())) return true;
  awaited_ = pending.mapped();
  return false;
}

bool RankRun::Settle(const Ticket& ticket) {
  if (!ticket.takes_part) return true;
  const std::optional<Split> peers =
      context_->meetings ? context_->meetings->BeginOf(ticket.meeting, device_.value()) : Split();
  if (!peers) return false;
  const CollectiveCost& cost = context_->costs.At(ticket.routine, ticket.step).communication->cost;
  Split end = Later(ticket.begin, *peers);
  end.Add({.latency = cost.latency_seconds, .network = cost.bandwidth_seconds});
  const double began_at = now().total();
  const double waited = clock_.WaitUntil(end);
  context_->result.steps[ticket.routine][ticket.step].exposed_seconds += waited * ticket.weight;
  if (waited > 0) Record(Activity::kWait, &StepAt(ticket.routine, ticket.step), began_at);
  return true;
}

void RankRun::StartStep(Call& call) {
  const runtime::Step& step = StepAt(call.routine, call.next);
  const double began_at = now().total();
  if (const auto* loop = std::get_if<runtime::WhileAction>(&step.action)) {
    call.began_at = began_at;
    return StartLoop(call, *loop);
  }
  if (const auto* choice = std::get_if<runtime::ConditionalAction>(&step.action)) {
    call.began_at = began_at;
    return StartBranch(call, *choice);
  }
  const bool uses_cores = context_->settings.collectives_use_cores;
  if (std::holds_alternative<runtime::EndTransferAction>(step.action)) {
    AwaitTransfer(*step.instruction);
  } else if (std::holds_alternative<runtime::BeginTransferAction>(step.action)) {
    transfers_.push_back(Issue(call));
  } else if (step.asynchronous() && (!uses_cores || step.point_to_point())) {
    call.pending.emplace(call.next, Issue(call));
  } else {
    // A fused step exchanges while it computes, unless one core has to do both.
    if (uses_cores) RunKernel(call);
    if (step.communication() != nullptr) awaited_ = Issue(call);
    if (!uses_cores) RunKernel(call);
  }
  FinishStep(call, began_at);
}

void RankRun::FinishStep(Call& call, double began_at) {
  context_->result.steps[call.routine][call.next].calls += call.weight;
  Record(Activity::kStep, &StepAt(call.routine, call.next), began_at);
  call.began_at.reset();
  ++call.next;
}

RankRun::Ticket RankRun::Issue(const Call& call) {
  RankClock reserved = clock_;
  const Split begin =
      reserved.ReserveLinks(context_->costs.At(call.routine, call.next).communication->cost);
  const std::optional<Meetings::Id> meeting =
      context_->meetings ? context_->meetings->Join(
                               device_.value(), *StepAt(call.routine, call.next).communication(),
                               begin, context_->runnable)
                         : Meetings::Id();
  if (meeting) clock_ = std::move(reserved);
  return {call.routine, call.next,          call.weight, meeting.value_or(Meetings::Id()),
          begin,        meeting.has_value()};
}

// The context that names the transfer is data, so this takes the oldest one of its channel.
void RankRun::AwaitTransfer(const HloInstruction& done) {
  const auto mismatch = [&](const Ticket& ticket) {
    const HloInstruction& start = *StepAt(ticket.routine, ticket.step).instruction;
    return std::pair(
        (start.opcode() == HloOpcode::kSend) != (done.opcode() == HloOpcode::kSendDone),
        start.collective().channel_id != done.collective().channel_id);
  };
  const auto transfer = std::ranges::min_element(transfers_, {}, mismatch);
  if (transfer == transfers_.end()) return;
  awaited_ = *transfer;
  transfers_.erase(transfer);
}

void RankRun::RunKernel(const Call& call) {
  const KernelCost& cost = context_->costs.At(call.routine, call.next).kernel;
  if (cost.bytes == 0) return;
  const RunSettings& settings = context_->settings;
  double stretch = settings.speeds.empty() ? 1 : 1 / settings.speeds[device_.value()];
  if (settings.straggler_probability > 0 &&
      std::bernoulli_distribution(settings.straggler_probability)(context_->random)) {
    stretch *= settings.straggler_slowdown;
  }
  clock_.RunKernel(cost, stretch, call.weight, context_->result.steps[call.routine][call.next]);
}

void RankRun::StartLoop(Call& call, const runtime::WhileAction& action) {
  call.loop = {ScalarsOf(call, *StepAt(call.routine, call.next).instruction->operand(0))};
  ++loop_depth_;
  calls_.push_back({action.condition, call.loop->state, call.weight});
}

void RankRun::ContinueLoop(Call& call, Loop& loop, const runtime::WhileAction& action) {
  const HloInstruction& instruction = *StepAt(call.routine, call.next).instruction;
  if (std::exchange(loop.in_body, !loop.in_body)) {
    loop.state =
        EvaluateScalars(*instruction.while_body(), loop.state, context_->plan.grid, device_);
    ++loop.iteration;
    return calls_.push_back({action.condition, loop.state, call.weight * loop.repeats});
  }
  const int64_t followed = FollowedIterations(loop_depth_), half = followed / 2;
  const auto [continues, trips] = TestLoop(instruction, action.trip_count, loop);
  // A send may be received outside the loop, so no iteration that could have one is left out.
  const runtime::Routine& body = context_->plan.routines[action.body];
  if (loop.iteration == half && trips > followed &&
      !(body.communicates && body.keeps_waits_in_place)) {
    loop.repeats = 1.0 * (trips - half) / half;
    loop.mark = now();
  }
  if (continues && (loop.repeats == 1 || loop.iteration < followed)) {
    return calls_.push_back({action.body, loop.state, call.weight * loop.repeats});
  }
  if (continues) clock_.Repeat(loop.mark, loop.repeats - 1);
  --loop_depth_;
  call.loop.reset();
}

std::pair<bool, int64_t> RankRun::TestLoop(const HloInstruction& instruction, int64_t trip_count,
                                           const Loop& loop) {
  if (trip_count == runtime::kNone) {
    const Scalar test = EvaluateScalars(*instruction.while_condition(), loop.state,
                                        context_->plan.grid, device_)[0];
    context_->control_varies_by_rank |= test.varies_by_rank;
    if (test.known) return {test.value != 0, runtime::kNone};
    trip_count = context_->result.assumed_loops[&instruction] =
        AssumedIterations(context_->settings, instruction.name());
  }
  return {loop.iteration < trip_count, trip_count};
}

void RankRun::StartBranch(Call& call, const runtime::ConditionalAction& action) {
  const HloInstruction& conditional = *StepAt(call.routine, call.next).instruction;
  const Scalar selector = ScalarsOf(call, *conditional.operand(0))[0];
  size_t branch = std::min<uint64_t>(selector.value, action.branches.size() - 1);
  if (!selector.known) {
    const auto seconds = [&](int32_t routine) { return context_->costs.RoughSeconds(routine); };
    branch = std::ranges::max_element(action.branches, {}, seconds) - action.branches.begin();
    context_->result.assumed_branches.insert(&conditional);
  } else if (conditional.operand(0)->shape().type() == ElementType::kPred) {
    branch = selector.value != 0 ? 0 : 1;
  }
  context_->control_varies_by_rank |= selector.varies_by_rank;
  calls_.push_back(
      {action.branches[branch], ScalarsOf(call, *conditional.operand(branch + 1)), call.weight});
}

const Scalars& RankRun::ScalarsOf(Call& call, const HloInstruction& instruction) {
  if (!call.scalars) {
    call.scalars.emplace(*instruction.parent(), call.parameters, context_->plan.grid, device_);
  }
  return call.scalars->Of(instruction);
}

void RankRun::Record(Activity activity, const runtime::Step* step, double began_at) {
  std::vector<runtime::Recorder>& timelines = context_->result.timelines;
  if (device_.value() >= timelines.size()) return;
  timelines[device_.value()].Add(
      {step, std::llround(began_at * 1e9), std::llround(now().total() * 1e9), activity});
}

}  // namespace xla_like::simulator
