#include "xla_like/hlo/attributes.h"

namespace xla_like {

bool Collective::operator==(const Collective& other) const {
  const bool same_groups =
      replica_groups == other.replica_groups ||
      (replica_groups && other.replica_groups && *replica_groups == *other.replica_groups);
  return same_groups && channel_id == other.channel_id &&
         use_global_device_ids == other.use_global_device_ids &&
         source_target_pairs == other.source_target_pairs;
}

const std::string* Annotations::FindFrontendAttribute(absl::string_view name) const {
  for (const auto& [key, value] : frontend_attributes) {
    if (key == name) return &value;
  }
  return nullptr;
}

}  // namespace xla_like
