// What the header generated from hlo.proto is made of.

#ifndef XLA_LIKE_HLO_PROTO_FIELD_H_
#define XLA_LIKE_HLO_PROTO_FIELD_H_

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace xla_like::hlo_proto {

// A field of a message, or a value of an enumeration, which has no type.
struct Field {
  int number;
  absl::string_view name;
  absl::string_view type;  // "int64", "ShapeProto".
  bool repeated;
};

struct SchemaType {
  absl::string_view name;
  absl::Span<const Field> members;
};

// Empty for a scalar type. These search, so keep their results where speed counts.
absl::Span<const Field> MembersOf(absl::string_view type);
// Null if there is none.
const Field* FindMember(absl::string_view type, absl::string_view name);
const Field* FindMember(absl::string_view type, int64_t number);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_FIELD_H_
