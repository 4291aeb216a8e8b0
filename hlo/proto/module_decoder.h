// Makes a module of an HloModuleProto.

#ifndef XLA_LIKE_HLO_PROTO_MODULE_DECODER_H_
#define XLA_LIKE_HLO_PROTO_MODULE_DECODER_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "xla_like/hlo/module.h"

namespace xla_like::hlo_proto {

// `module` is new, and has its source.
absl::Status DecodeModule(absl::string_view bytes, HloModule& module);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_MODULE_DECODER_H_
