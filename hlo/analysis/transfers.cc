#include "xla_like/hlo/analysis/transfers.h"

#include "xla_like/hlo/only_user.h"

namespace xla_like {

bool IsDirectTransfer(const HloInstruction& start) {
  const HloInstruction* user = OnlyUser(start);
  return (start.opcode() == HloOpcode::kSend || start.opcode() == HloOpcode::kRecv) &&
         user != nullptr && IsPointToPoint(user->opcode());
}

std::vector<const HloInstruction*> TokenOrder::ReceivesBefore(const HloInstruction& start) {
  std::vector<const HloInstruction*> dones;
  for (std::vector<const HloInstruction*> tokens = {start.operands().back()}; !tokens.empty();) {
    const HloInstruction* token = tokens.back();
    tokens.pop_back();
    if (!seen_.insert(token).second) continue;
    if (token->opcode() == HloOpcode::kAfterAll) {
      tokens.insert(tokens.end(), token->operands().begin(), token->operands().end());
    } else if (token->opcode() == HloOpcode::kGetTupleElement &&
               token->operand(0)->opcode() == HloOpcode::kRecvDone) {
      dones.push_back(token->operand(0));
    }
  }
  return dones;
}

}  // namespace xla_like
