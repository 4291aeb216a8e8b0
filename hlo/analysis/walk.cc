// Instructions other than loops and branches. The waits here are those that the runtime cannot do
// without: for data, for a recv that a token or a carried context names, and at a computation's
// end.

#include "xla_like/hlo/analysis/walk.h"

#include <algorithm>

#include "xla_like/hlo/analysis/integer_ops.h"

namespace xla_like::analysis {

using enum HloOpcode;

// A context holds this plus its event's number, which no u32 that the module makes up can equal.
constexpr int64_t kFirstContext = int64_t{1} << 40;

Outline::Outline(const HloModule& module) : module(module) {
  for (const HloComputation* computation : module.Computations()) {
    instruction_count += computation->instruction_count();
    for (const HloInstruction* instruction : computation->instructions()) {
      if (!Communicates(*instruction)) continue;
      communicating.insert(computation);
      const HloOpcode opcode = instruction->opcode();
      can_deadlock |= IsPointToPoint(opcode) || opcode == kWhile || opcode == kConditional;
    }
  }
}

bool Outline::Communicates(const HloInstruction& instruction) const {
  return IsCollective(instruction.opcode()) || IsPointToPoint(instruction.opcode()) ||
         std::ranges::any_of(instruction.called(), [&](const HloComputation* called) {
           return communicating.contains(called);
         });
}

Walk::Walk(const Outline& outline, Lanes& lanes, std::optional<Guess> guess)
    : outline_(outline),
      lanes_(lanes),
      guess_(guess),
      facts_(lanes),
      trace_(facts_.everyone()),
      budget_(32 * outline.instruction_count + 400'000) {
  const HloComputation& entry = *outline.module.entry();
  std::vector<Leaves> arguments;
  for (const HloInstruction* parameter : entry.parameters()) {
    const bool replicated =
        parameter->annotations().sharding == "{replicated}" && lanes.grid().replicas == 1;
    arguments.push_back(
        Filled(parameter->shape(), replicated ? facts_.Same() : facts_.Different()));
  }
  RunToEnd(entry, arguments, {facts_.everyone()});
  trace_.Finish();
}

Walk::Leaves Walk::Filled(const Shape& shape, const Fact& fact, Pending pending) const {
  if (!shape.is_tuple()) return {{fact, shape.byte_size() > 0 ? pending : kNone}};
  Leaves leaves;
  for (const Shape& leaf : shape.Leaves()) leaves.push_back(Filled(leaf, fact, pending)[0]);
  return leaves;
}

void Walk::Await(const Leaves& leaves, const Scope& scope) {
  if (scope.survey != nullptr) return;
  for (const Leaf& leaf : leaves) work_ += trace_.Await(leaf.pending, scope.devices);
}

Walk::Leaves Walk::RunToEnd(const HloComputation& computation, std::span<const Leaves> arguments,
                            const Scope& scope) {
  Pending outstanding = kNone;
  Leaves results = Run(computation, arguments, scope, outstanding);
  work_ += trace_.Await(outstanding, scope.devices);
  return results;
}

Walk::Leaves Walk::Run(const HloComputation& computation, std::span<const Leaves> arguments,
                       const Scope& scope, Pending& outstanding) {
  Frame frame = {scope, arguments, {}, outstanding};
  if (work_ < budget_) frame.values.resize(computation.id_limit());
  for (const HloInstruction* instruction : computation.instructions()) {
    if (work_ >= budget_) break;
    frame.values[instruction->id()] = Visit(*instruction, frame);
    work_ += 1 + std::ssize(frame[instruction]) / 4;
  }
  if (work_ < budget_) return std::move(frame.values[computation.root()->id()]);
  // Even if that was the last instruction, as a loop in it may have been given up.
  complete_ = false;
  trace_.CutShort();
  return Filled(computation.root()->shape(), facts_.Same());
}

Walk::Leaves Walk::Visit(const HloInstruction& instruction, Frame& frame) {
  switch (instruction.opcode()) {
    case kParameter:
      return frame.arguments[instruction.parameter_number()];
    case kTuple: {
      Leaves leaves;
      for (const HloInstruction* operand : instruction.operands()) {
        leaves.insert(leaves.end(), frame[operand].begin(), frame[operand].end());
      }
      return leaves;
    }
    case kGetTupleElement: {
      const HloInstruction* tuple = instruction.operand(0);
      const Leaf* first =
          frame[tuple].data() + tuple->shape().leaf_offset(instruction.tuple_index());
      return {first, first + instruction.shape().leaf_count()};
    }
    case kAddDependency:
    case kCopy:
    case kOptimizationBarrier:
    case kReshape:
      return frame[instruction.operand(0)];
    case kFusion:
      return VisitFusion(instruction, frame);
    case kConditional:
      return VisitConditional(instruction, frame);
    case kWhile:
      return VisitWhile(instruction, frame);
    case kSend:
    case kRecv:
      return VisitTransfer(instruction, frame);
    case kSendDone:
    case kRecvDone:
      return VisitDone(instruction, frame);
    default:
      return IsCollective(instruction.opcode()) ? VisitCollective(instruction, frame)
                                                : VisitLocal(instruction, frame);
  }
}

Walk::Leaves Walk::VisitLocal(const HloInstruction& instruction, const Frame& frame) {
  absl::InlinedVector<const Fact*, 4> operands;
  Pending pending = kNone;
  for (const HloInstruction* operand : instruction.operands()) {
    for (const Leaf& leaf : frame[operand]) {
      operands.push_back(&leaf.fact);
      pending = trace_.Union(pending, leaf.pending);
    }
  }
  return Filled(instruction.shape(), facts_.Evaluate(instruction, operands), pending);
}

Walk::Leaves Walk::VisitFusion(const HloInstruction& fusion, Frame& frame) {
  if (!outline_.Communicates(fusion) && !fusion.shape().is_tuple() &&
      !HoldsIntegers(fusion.shape())) {
    return VisitLocal(fusion, frame);
  }
  std::vector<Leaves> arguments;
  for (const HloInstruction* operand : fusion.operands()) arguments.push_back(frame[operand]);
  return Run(*fusion.to_apply(), arguments, frame.scope, frame.outstanding);
}

int Walk::Start(const HloInstruction& instruction, const Frame& frame) {
  const Scope& scope = frame.scope;
  if (scope.survey != nullptr) {
    NoteInSurvey(instruction, scope);
    return kNone;
  }
  const Scope* fork = &scope;
  while (fork->outer != nullptr && fork->devices == fork->outer->devices) fork = fork->outer;
  return trace_.Add(TraceStep::kStart,
                    {&instruction, &lanes_.SeatingOf(instruction), scope.devices, fork->fork});
}

void Walk::NoteInSurvey(const HloInstruction& instruction, const Scope& scope) {
  const Seating& seating = lanes_.SeatingOf(instruction);
  scope.survey->starts.try_emplace({&seating, scope.devices}, &instruction);
  for (const Scope* at = &scope; at->outer != nullptr; at = at->outer) {
    // A send and its recv are often in different branches, by design.
    if (IsPointToPoint(instruction.opcode()) && !at->depends_on_data) continue;
    if (const auto devices = facts_.FindDisagreement(at->agreement, seating, scope.devices)) {
      scope.survey->partings.try_emplace(at->fork, Parting{&instruction, at->fork, *devices});
    }
  }
}

// Each array of a variadic collective may travel by itself, so the start waits only for the first.
Walk::Leaves Walk::VisitCollective(const HloInstruction& collective, Frame& frame) {
  const bool is_variadic = collective.operand_count() > 1;
  if (!is_variadic || collective.opcode() == kRaggedAllToAll) {
    for (const HloInstruction* operand : collective.operands()) Await(frame[operand], frame.scope);
  }
  const int event = Start(collective, frame);
  const Pending result = event == kNone ? kNone : trace_.ResultOf(event);
  // But all have started before whatever comes next.
  for (const HloInstruction* operand : collective.operands()) Await(frame[operand], frame.scope);
  if (event != kNone) trace_.Add(TraceStep::kMayWait, event, frame.scope.devices);
  frame.outstanding = trace_.Union(frame.outstanding, result);
  Leaves leaves = Filled(collective.shape(), facts_.Different(), result);
  for (int i = 0; i < std::min<int>(leaves.size(), collective.operand_count()); ++i) {
    leaves[i].fact = facts_.AfterCollective(collective, frame[collective.operand(i)][0].fact);
  }
  return leaves;
}

// The leaves are the data, the context and a token.
Walk::Leaves Walk::VisitTransfer(const HloInstruction& start, Frame& frame) {
  Await(frame[start.operand(0)], frame.scope);
  for (const HloInstruction* done : frame.tokens.ReceivesBefore(start)) {
    Await(frame[done], frame.scope);
  }
  const int event = Start(start, frame);
  const Pending result = event != kNone && IsDirectTransfer(start) ? trace_.ResultOf(event) : kNone;
  frame.outstanding = trace_.Union(frame.outstanding, result);
  Leaves leaves = Filled(start.shape(), facts_.Different());
  if (event != kNone)
    leaves[start.shape().leaf_offset(1)] = {Facts::Known({kFirstContext + event}), result};
  return leaves;
}

Walk::Leaves Walk::VisitDone(const HloInstruction& done, const Frame& frame) {
  const HloInstruction* start = done.operand(0);
  const Leaf& context = frame[start][start->shape().leaf_offset(1)];
  if (frame.scope.survey == nullptr && context.fact.numbers != nullptr) {
    const Numbers& held = *context.fact.numbers;
    for (const int64_t number : std::set(held.values.begin(), held.values.end())) {
      const DeviceSet devices =
          Subset(frame.scope.devices, held, [&](int64_t value) { return value == number; });
      if (devices == nullptr || number < kFirstContext) continue;
      const auto event = static_cast<int>(number - kFirstContext);
      if (!IsDirectTransfer(*start)) trace_.Add(TraceStep::kWait, event, devices);
      trace_.Add(TraceStep::kMayWait, event, devices);
    }
  }
  return Filled(done.shape(), facts_.Different(), context.pending);
}

}  // namespace xla_like::analysis
