#include <utility>

#include "xla_like/hlo/passes/passes.h"
#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like {
namespace {

using enum HloOpcode;

HloInstruction* Zeros(HloBuilder& builder, const Shape& shape) {
  if (shape.is_array()) return builder.Splat(shape, 0);
  Instructions elements;
  for (const Shape& element : shape.elements()) elements.push_back(Zeros(builder, element));
  return builder.Op(shape.is_token() ? kAfterAll : kTuple, elements);
}

// The operation itself, and a tuple (operands, result, contexts...) that a loop may still carry.
void LowerStart(HloInstruction* start) {
  HloOp op = start->op();
  op.opcode = op.opcode == kAsyncStart ? kCall : SynchronousOpcode(op.opcode);
  if (start->opcode() == kAllReduceStart) return start->Reset(std::move(op));
  const Shape state = std::exchange(op.shape, start->shape().element(1));
  HloBuilder builder(start);
  const bool lists_operands = op.opcode == kCall || state.element(0) != op.operands[0]->shape();
  Instructions parts = {lists_operands ? builder.Tuple(op.operands) : op.operands[0]};
  parts.push_back(start->parent()->Add(std::move(op), start));
  parts.back()->InheritFrom(*start);
  for (const Shape& context : state.elements().subspan(2)) parts.push_back(Zeros(builder, context));
  start->Reset({.opcode = kTuple, .shape = state, .operands = parts});
}

void Lower(HloInstruction* instruction) {
  const HloOpcode opcode = instruction->opcode();
  if (opcode == kAsyncStart || SynchronousOpcode(opcode) != opcode) return LowerStart(instruction);
  HloBuilder builder(instruction);
  HloInstruction* state = instruction->operand(0);
  const bool is_identity = opcode == kAsyncUpdate || opcode == kAllReduceDone;
  Substitute(instruction, is_identity ? state : ElementOf(builder, state, 1));
}

// Control edges change no result, and communication starts in order without them. Only a transfer
// that must follow the end of a recv needs to be told, which its token does.
void DropControlEdges(HloInstruction* instruction) {
  if (instruction->opcode() == kSend || instruction->opcode() == kRecv) {
    HloBuilder builder(instruction);
    Instructions tokens = {instruction->operands().back()};
    for (HloInstruction* before : instruction->control_predecessors()) {
      if (before->opcode() == kRecvDone) tokens.push_back(builder.GetTupleElement(before, 1));
    }
    if (tokens.size() > 1) {
      instruction->SetOperand(instruction->operand_count() - 1, builder.Op(kAfterAll, tokens));
    }
  }
  instruction->DropControlEdges();
}

}  // namespace

absl::Status LowerAsyncForms(HloModule& module, const PassContext& /*context*/) {
  for (HloComputation* computation : module.Computations()) {
    // From the end, as an instruction drops the edges to its successors too.
    for (HloInstruction* at = computation->last(); at != nullptr; at = at->previous()) {
      DropControlEdges(at);
    }
    for (HloInstruction* instruction : computation->instructions()) {
      if (ClassOf(instruction->opcode()) == OpcodeClass::kAsync) Lower(instruction);
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_like
