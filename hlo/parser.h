// Reads HLO text as XLA prints it.

#ifndef XLA_LIKE_HLO_PARSER_H_
#define XLA_LIKE_HLO_PARSER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// `file_name` is for messages. The result is not verified.
absl::StatusOr<std::unique_ptr<HloModule>> ParseModule(absl::string_view text,
                                                       absl::string_view file_name = "<hlo>");

// "f32[2,3]".
absl::StatusOr<Shape> ParseShape(absl::string_view text);
// "f32[2] {1, 2}".
absl::StatusOr<Literal> ParseLiteral(absl::string_view text);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_PARSER_H_
