// The text of a literal's value, both ways.

#ifndef XLA_LIKE_HLO_TEXT_LITERAL_TEXT_H_
#define XLA_LIKE_HLO_TEXT_LITERAL_TEXT_H_

#include <string>

#include "xla_like/hlo/literal.h"
#include "xla_like/hlo/text/scanner.h"

namespace xla_like {

Literal ReadLiteral(Scanner& in, const Shape& shape);

// Reading it back gives the same bits.
void AppendLiteral(const Literal& literal, std::string& out);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_LITERAL_TEXT_H_
