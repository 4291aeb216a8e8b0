// Reads and writes XLA's binary HloModuleProto and HloProto.

#ifndef XLA_LIKE_HLO_PROTO_MODULE_PROTO_H_
#define XLA_LIKE_HLO_PROTO_MODULE_PROTO_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// HLO text or a serialized proto of either kind, told by content. `file_name` is for messages. The
// result is not verified, and does not refer to `content`.
absl::StatusOr<std::unique_ptr<HloModule>> ReadModule(absl::string_view content,
                                                      absl::string_view file_name = "<hlo>");

// Whether ReadModule takes `content` for a binary proto.
bool IsBinaryProto(absl::string_view content);

// The same, for protos only.
absl::StatusOr<std::unique_ptr<HloModule>> ParseModuleProto(absl::string_view bytes,
                                                            absl::string_view file_name = "<hlo>");

enum class ProtoKind : uint8_t { kHloModuleProto, kHloProto };

absl::StatusOr<std::string> SerializeModule(const HloModule& module,
                                            ProtoKind kind = ProtoKind::kHloModuleProto);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_PROTO_MODULE_PROTO_H_
