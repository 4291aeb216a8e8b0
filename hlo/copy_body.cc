#include "xla_like/hlo/copy_body.h"

namespace xla_like {

HloInstruction* CopyBody(const HloComputation& source, InstructionSpan arguments,
                         HloComputation& target, HloInstruction* before) {
  std::vector<HloInstruction*> copies(source.id_limit());
  for (const HloInstruction* instruction : source.instructions()) {
    HloInstruction*& copy = copies[instruction->id()];
    if (instruction->opcode() == HloOpcode::kParameter) {
      copy = arguments[instruction->parameter_number()];
      continue;
    }
    Instructions operands;
    for (const HloInstruction* operand : instruction->operands()) {
      operands.push_back(copies[operand->id()]);
    }
    copy = target.AddClone(*instruction, operands, before);
    for (const HloInstruction* predecessor : instruction->control_predecessors()) {
      copy->AddControlPredecessor(copies[predecessor->id()]);
    }
  }
  return copies[source.root()->id()];
}

}  // namespace xla_like
