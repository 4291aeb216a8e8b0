// Where an HloInstructionProto holds each attribute of the text reader's table.

#ifndef XLA_LIKE_HLO_PROTO_ATTRIBUTE_PLACES_H_
#define XLA_LIKE_HLO_PROTO_ATTRIBUTE_PLACES_H_

#include "absl/types/span.h"
#include "xla_like/hlo/opcode.h"
#include "xla_like/hlo/proto/field.h"

namespace xla_like::hlo_proto {

struct Place {
  // Null for a computation, since one list holds them all, and for a hint that is dropped.
  const Field* field = nullptr;
  // The field of the instruction whose message holds `field`, if the instruction does not itself.
  const Field* holder = nullptr;
};

// One for each of FieldsOf(opcode).
absl::Span<const Place> PlacesOf(HloOpcode opcode);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_ATTRIBUTE_PLACES_H_
