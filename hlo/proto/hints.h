// The attributes that change no result, which the IR keeps as HLO text, both ways.

#ifndef XLA_LIKE_HLO_PROTO_HINTS_H_
#define XLA_LIKE_HLO_PROTO_HINTS_H_

#include <string>

#include "xla_like/hlo/proto/encoder.h"
#include "xla_like/hlo/proto/message.h"
#include "xla_like/hlo/text/scanner.h"

namespace xla_like::hlo_proto {

// Of a field that is present. Empty where XLA would print nothing.
std::string HintText(Message& in, const Field& field, absl::string_view attribute);
void EncodeHint(Scanner& in, Encoder& out, const Field& field);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_HINTS_H_
