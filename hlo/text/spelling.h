// How HLO text spells names and strings.

#ifndef XLA_LIKE_HLO_TEXT_SPELLING_H_
#define XLA_LIKE_HLO_TEXT_SPELLING_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace xla_like {

std::string Quoted(absl::string_view text);

// A name from a builder or a proto may be any text. This is the nearest that the parser takes.
std::string Identifier(absl::string_view name);

// The error for a name that is no opcode of ours.
absl::Status UnknownOpcode(absl::string_view name);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_SPELLING_H_
