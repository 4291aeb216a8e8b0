// What a custom call's text says beyond its target.

#ifndef XLA_LIKE_HLO_CUSTOM_CALL_OPTIONS_H_
#define XLA_LIKE_HLO_CUSTOM_CALL_OPTIONS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

struct CustomCallOptions {
  // A quoted one has lost its quotes and escapes. One in braces is as written.
  std::string backend_config;
  // `output_to_operand_aliasing`, with the operands as the parameters.
  std::vector<InputOutputAlias> aliases;
};

absl::StatusOr<CustomCallOptions> ReadCustomCallOptions(const HloInstruction& call);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_CUSTOM_CALL_OPTIONS_H_
