// The attributes that are particular to an opcode, both ways, by the text reader's table.

#ifndef XLA_LIKE_HLO_PROTO_ATTRIBUTES_H_
#define XLA_LIKE_HLO_PROTO_ATTRIBUTES_H_

#include "xla_like/hlo/module.h"
#include "xla_like/hlo/proto/encoder.h"
#include "xla_like/hlo/proto/groups.h"
#include "xla_like/hlo/proto/message.h"

namespace xla_like::hlo_proto {

// Completes `op`, which has its opcode, shape, operands and computations. Hints go to
// `annotations`, whose frontend attributes must have been read.
void DecodeAttributes(Message& in, GroupDecoder& groups, HloOp& op, Annotations& annotations);

// All but the computations. `channel_id` stands for the instruction's own, if it has one.
void EncodeAttributes(Encoder& out, const HloInstruction& instruction, int64_t channel_id);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_ATTRIBUTES_H_
