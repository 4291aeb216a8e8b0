// The `HloModule` line and the stack-frame tables after it, both ways.

#ifndef XLA_LIKE_HLO_TEXT_HEADER_TEXT_H_
#define XLA_LIKE_HLO_TEXT_HEADER_TEXT_H_

#include <string>

#include "xla_like/hlo/module.h"
#include "xla_like/hlo/text/scanner.h"

namespace xla_like {

// The header may be absent. A text in another language than HLO is refused by its name.
void ReadHeader(Scanner& in, HloModule& module);

// "{0}: (1, {}, may-alias)".
InputOutputAlias ReadAlias(Scanner& in);

// What follows the module's name.
std::string HeaderText(const HloModule& module);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_HEADER_TEXT_H_
