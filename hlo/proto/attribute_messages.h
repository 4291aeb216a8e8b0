// The attributes that have messages of their own, both ways.

#ifndef XLA_LIKE_HLO_PROTO_ATTRIBUTE_MESSAGES_H_
#define XLA_LIKE_HLO_PROTO_ATTRIBUTE_MESSAGES_H_

#include "xla_like/hlo/proto/encoder.h"
#include "xla_like/hlo/proto/message.h"
#include "xla_like/hlo/text/attribute_table.h"

namespace xla_like::hlo_proto {

void DecodeValue(Message& parent, const Field& field, Window& window);
void EncodeValue(Encoder& out, const Field& field, const Window& window);

// The dimension numbers alone.
void DecodeValue(Message& parent, const Field& field, Convolution& labels);
void EncodeValue(Encoder& out, const Field& field, const Convolution& labels);

void DecodeValue(Message& parent, const Field& field, Padding& padding);
void EncodeValue(Encoder& out, const Field& field, const Padding& padding);

void DecodeValue(Message& parent, const Field& field, SliceBounds& slice);
void EncodeValue(Encoder& out, const Field& field, const SliceBounds& slice);

void DecodeValue(Message& parent, const Field& field, IdPairs& pairs);
void EncodeValue(Encoder& out, const Field& field, const IdPairs& pairs);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_ATTRIBUTE_MESSAGES_H_
