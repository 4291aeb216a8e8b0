// Shapes and literals, both ways.

#ifndef XLA_LIKE_HLO_PROTO_VALUES_H_
#define XLA_LIKE_HLO_PROTO_VALUES_H_

#include "xla_like/hlo/literal.h"
#include "xla_like/hlo/proto/encoder.h"
#include "xla_like/hlo/proto/message.h"

namespace xla_like::hlo_proto {

// Of a layout, only the order of dimensions is kept, as in text.
Shape DecodeShape(Message& in);
Shape DecodeShape(Message& parent, const Field& field);
void EncodeShape(Encoder& out, const Field& field, const Shape& shape);

Literal DecodeLiteral(Message& parent, const Field& field);
// `layouts` is the literal's shape, with the layouts in which to write it.
void EncodeLiteral(Encoder& out, const Field& field, const Literal& literal, const Shape& layouts);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_VALUES_H_
