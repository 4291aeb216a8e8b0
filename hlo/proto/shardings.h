// An OpSharding and its HLO text, both ways.

#ifndef XLA_LIKE_HLO_PROTO_SHARDINGS_H_
#define XLA_LIKE_HLO_PROTO_SHARDINGS_H_

#include <string>

#include "xla_like/hlo/proto/encoder.h"
#include "xla_like/hlo/proto/message.h"
#include "xla_like/hlo/text/scanner.h"

namespace xla_like::hlo_proto {

std::string ShardingText(Message& in);
void EncodeSharding(Scanner& in, Encoder& out, const Field& field);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_SHARDINGS_H_
