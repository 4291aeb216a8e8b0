// Writes HLO text that ParseModule and XLA read back.

#ifndef XLA_LIKE_HLO_PRINTER_H_
#define XLA_LIKE_HLO_PRINTER_H_

#include <cstdint>
#include <string>

#include "xla_like/hlo/module.h"

namespace xla_like {

std::string PrintModule(const HloModule& module);
// One line, without its end.
std::string PrintInstruction(const HloInstruction& instruction);
// The value alone: "{1, 2}".
std::string PrintLiteral(const Literal& literal);

// The same in every process for computations that differ only in names and annotations.
uint64_t Fingerprint(const HloComputation& computation);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_PRINTER_H_
