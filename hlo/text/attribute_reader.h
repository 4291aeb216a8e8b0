// Reads the attributes that follow an instruction's operands.

#ifndef XLA_LIKE_HLO_TEXT_ATTRIBUTE_READER_H_
#define XLA_LIKE_HLO_TEXT_ATTRIBUTE_READER_H_

#include <optional>

#include "absl/functional/function_ref.h"
#include "xla_like/hlo/module.h"
#include "xla_like/hlo/text/group_reader.h"
#include "xla_like/hlo/text/scanner.h"

namespace xla_like {

struct AttributeContext {
  Scanner& in;
  GroupReader& groups;
  // These read a name, and return null after a failure.
  absl::FunctionRef<HloComputation*()> read_computation;
  absl::FunctionRef<HloInstruction*()> read_instruction;
};

// What the attributes say beyond the operation itself.
struct InstructionExtras {
  std::optional<Annotations> annotations;
  Instructions control_predecessors;
  std::optional<Dims> dynamic_slice_sizes;
};

// Completes `op`, whose opcode is set. `is_async` also allows the attributes of an async-start.
InstructionExtras ReadAttributes(const AttributeContext& context, HloOp& op, bool is_async);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_ATTRIBUTE_READER_H_
