// Loops and branches.

#include <algorithm>

#include "xla_like/hlo/analysis/walk.h"

namespace xla_like::analysis {
namespace {

// The rest of a longer loop is surveyed.
constexpr int kMaxTrips = 1024;

int BranchFor(const HloInstruction& conditional, int64_t selector) {
  if (conditional.operand(0)->shape().type() == ElementType::kPred) return selector != 0 ? 0 : 1;
  return static_cast<int>(std::min<uint64_t>(selector, conditional.called().size() - 1));
}

}  // namespace

bool Walk::Survey::keeps_in_step() const {
  return partings.empty() && std::ranges::all_of(starts, [](const auto& start) {
           return IsCollective(start.second->opcode());
         });
}

Walk::Scope Walk::Scope::Narrowed(const HloInstruction& by, DeviceSet subset) const {
  return {subset, survey, this, &by, subset};
}

Walk::Scope Walk::Scope::Surveyed(const HloInstruction& by, Agreement among, Survey& into) const {
  return {devices, &into, this, &by, among, /*depends_on_data=*/true};
}

DeviceSet Walk::Subset(DeviceSet devices, const Numbers& numbers,
                       const std::function<bool(int64_t)>& include) {
  if (numbers.values.size() == 1) return include(numbers.values[0]) ? devices : nullptr;
  work_ += std::ssize(numbers.values) / 64;
  return facts_.Subset(devices, [&](int device) { return include(numbers.On(device)); });
}

Walk::Leaves Walk::Blend(DeviceSet devices, Leaves inside, const Leaves& outside) {
  for (size_t i = 0; i < outside.size(); ++i) {
    inside[i] = {facts_.Blend(devices, inside[i].fact, outside[i].fact),
                 trace_.Union(inside[i].pending, outside[i].pending)};
  }
  return inside;
}

void Walk::StepOver(const Survey& survey, bool depends_on_data) {
  for (const auto& [place, instruction] : survey.starts) {
    if (survey.partings.empty() && !IsPointToPoint(instruction->opcode())) continue;
    trace_.Add(TraceStep::kLoseTrack, {instruction, place.first, place.second, nullptr});
  }
  for (const auto& [fork, parting] : survey.partings) {
    if (depends_on_data || !IsPointToPoint(parting.instruction->opcode())) {
      partings_.push_back(parting);
    }
  }
  needs_guesses_ |= depends_on_data && !survey.starts.empty();
  complete_ &= depends_on_data || survey.keeps_in_step();
}

Walk::Leaves Walk::VisitConditional(const HloInstruction& conditional, const Frame& frame) {
  const Scope& scope = frame.scope;
  const Leaves& selector = frame[conditional.operand(0)];
  const bool traces = scope.survey == nullptr && outline_.Communicates(conditional);
  if (traces) Await(selector, scope);
  Survey survey;
  Leaves results;
  if (selector[0].fact.numbers != nullptr) {
    results = FollowBranches(conditional, frame, *selector[0].fact.numbers);
  } else if (traces && guess_.has_value()) {
    results = FollowBranches(conditional, frame, {{guess_->branch}});
  } else {
    results = SurveyBranches(conditional, frame, scope.survey != nullptr ? *scope.survey : survey);
    if (traces) StepOver(survey, /*depends_on_data=*/true);
  }
  return results;
}

Walk::Leaves Walk::FollowBranches(const HloInstruction& conditional, const Frame& frame,
                                  const Numbers& selector) {
  Leaves results;
  for (int branch = 0; branch < std::ssize(conditional.called()); ++branch) {
    const DeviceSet devices = Subset(frame.scope.devices, selector, [&](int64_t value) {
      return BranchFor(conditional, value) == branch;
    });
    if (devices == nullptr) continue;
    results =
        Blend(devices,
              RunToEnd(*conditional.called()[branch], {&frame[conditional.operand(branch + 1)], 1},
                       frame.scope.Narrowed(conditional, devices)),
              results);
  }
  return results;
}

Walk::Leaves Walk::SurveyBranches(const HloInstruction& conditional, const Frame& frame,
                                  Survey& survey) {
  const Leaf& selector = frame[conditional.operand(0)][0];
  const Agreement choice = facts_.AgreementOf(selector.fact);
  Leaves results;
  for (int branch = 0; branch < std::ssize(conditional.called()); ++branch) {
    Leaves next =
        RunToEnd(*conditional.called()[branch], {&frame[conditional.operand(branch + 1)], 1},
                 frame.scope.Surveyed(conditional, choice, survey));
    for (size_t i = 0; i < results.size(); ++i) {
      next[i] = {facts_.Either(choice, results[i].fact, next[i].fact),
                 trace_.Union(results[i].pending, next[i].pending)};
    }
    results = std::move(next);
  }
  return results;
}

Walk::Leaves Walk::VisitWhile(const HloInstruction& loop, const Frame& frame) {
  const Scope& scope = frame.scope;
  const Leaves& state = frame[loop.operand(0)];
  if (scope.survey != nullptr) return SurveyLoop(loop, state, scope, *scope.survey);
  if (outline_.Communicates(loop)) Await(state, scope);
  Survey survey;
  Leaves results = SurveyLoop(loop, state, scope, survey);
  if (survey.starts.empty()) return results;
  // One trip shows whom the loop waits for.
  return FollowLoop(loop, state, scope, survey.keeps_in_step() ? 1 : kMaxTrips);
}

Walk::Leaves Walk::FollowLoop(const HloInstruction& loop, Leaves state, const Scope& scope,
                              int max_trips) {
  Scope inside = scope.Narrowed(loop, scope.devices);
  bool depends_on_data = false;
  for (int trip = 0, guesses = 0;
       trip < max_trips && work_ < budget_ / 2 && facts_.can_afford_devices(); ++trip) {
    Fact more = RunToEnd(*loop.while_condition(), {&state, 1}, inside)[0].fact;
    if (more.numbers == nullptr && guess_.has_value())
      more = Facts::Known({guesses++ < guess_->trips});
    depends_on_data = more.numbers == nullptr;
    if (depends_on_data) break;
    const DeviceSet devices =
        Subset(inside.devices, *more.numbers, [](int64_t value) { return value != 0; });
    if (devices == nullptr) return state;
    inside = scope.Narrowed(loop, devices);
    Leaves next = RunToEnd(*loop.while_body(), {&state, 1}, inside);
    state = devices == scope.devices ? std::move(next) : Blend(devices, std::move(next), state);
  }
  Survey rest;
  Leaves results = SurveyLoop(loop, state, inside, rest);
  StepOver(rest, depends_on_data);
  return inside.devices == scope.devices ? results
                                         : Blend(inside.devices, std::move(results), state);
}

// Widens the state until it holds at every trip.
Walk::Leaves Walk::SurveyLoop(const HloInstruction& loop, Leaves state, const Scope& scope,
                              Survey& survey) {
  Agreement trips = facts_.Same().agreement;
  for (bool changed = true, first = true; changed && work_ < budget_; first = false) {
    const Fact more =
        RunToEnd(*loop.while_condition(), {&state, 1}, scope.Surveyed(loop, trips, survey))[0].fact;
    const Agreement widened = facts_.Either(trips, {.agreement = trips}, more).agreement;
    changed = std::exchange(trips, widened) != widened;
    const Leaves next =
        RunToEnd(*loop.while_body(), {&state, 1}, scope.Surveyed(loop, trips, survey));
    for (size_t i = 0; i < state.size(); ++i) {
      Fact either = facts_.Either(trips, state[i].fact, next[i].fact);
      changed |= !Facts::Equal(either, state[i].fact);
      state[i] = {std::move(either), first ? next[i].pending : state[i].pending};
    }
  }
  return state;
}

}  // namespace xla_like::analysis
