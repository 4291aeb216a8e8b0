// The fields of an HloModuleProto that the `HloModule` line and its tables stand for, both ways.

#ifndef XLA_LIKE_HLO_PROTO_HEADER_H_
#define XLA_LIKE_HLO_PROTO_HEADER_H_

#include "xla_like/hlo/module.h"
#include "xla_like/hlo/proto/encoder.h"
#include "xla_like/hlo/proto/message.h"

namespace xla_like::hlo_proto {

ModuleHeader DecodeHeader(Message& in);
// All but the schedule.
void EncodeHeader(Encoder& out, const HloModule& module);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_HEADER_H_
