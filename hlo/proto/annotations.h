// What the IR keeps as HLO text, both ways: metadata, stack frames and frontend attributes.

#ifndef XLA_LIKE_HLO_PROTO_ANNOTATIONS_H_
#define XLA_LIKE_HLO_PROTO_ANNOTATIONS_H_

#include <string>
#include <utility>
#include <vector>

#include "xla_like/hlo/proto/encoder.h"
#include "xla_like/hlo/proto/message.h"
#include "xla_like/hlo/text/scanner.h"

namespace xla_like::hlo_proto {

using NamedValues = std::vector<std::pair<std::string, std::string>>;

// Has `read` scan all of `text`, and passes its failure on to `status`.
void ScanText(absl::string_view name, absl::string_view text, absl::Status& status,
              absl::FunctionRef<void(Scanner&)> read);

// "{a, b}".
std::string Braced(const std::vector<std::string>& items, absl::string_view separator = ", ");

// As XLA prints a backend_config or a frontend attribute: in quotes, unless it is one `{...}`.
std::string RawOrQuoted(absl::string_view value);

// "{a=1 b="c"}", for a message of numbers and strings. Fields that hlo.proto lacks are dropped.
std::string FieldsText(Message& in, absl::string_view separator, bool with_zeros);
void EncodeFields(Scanner& in, Encoder& out, const Field& field);

// Empty if there is nothing to say.
std::string MetadataText(Message& in);

std::string StackFramesText(Message& in);
void EncodeStackFrames(Scanner& in, Encoder& out);

NamedValues DecodeFrontendAttributes(Message& parent, const Field& field);
void EncodeFrontendAttributes(Encoder& out, const Field& field, const NamedValues& attributes);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_ANNOTATIONS_H_
