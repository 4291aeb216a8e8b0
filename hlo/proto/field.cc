#include "xla_like/hlo/proto/field.h"

#include "xla_like/hlo/proto/schema.h"

namespace xla_like::hlo_proto {

absl::Span<const Field> MembersOf(absl::string_view type) {
  for (const SchemaType& known : pb::kTypes) {
    if (known.name == type) return known.members;
  }
  return {};
}

const Field* FindMember(absl::string_view type, absl::string_view name) {
  for (const Field& member : MembersOf(type)) {
    if (member.name == name) return &member;
  }
  return nullptr;
}

const Field* FindMember(absl::string_view type, int64_t number) {
  for (const Field& member : MembersOf(type)) {
    if (member.number == number) return &member;
  }
  return nullptr;
}

}  // namespace xla_like::hlo_proto
