// Backends by name.

#ifndef XLA_LIKE_CORE_COLLECTIVES_REGISTRY_H_
#define XLA_LIKE_CORE_COLLECTIVES_REGISTRY_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/core/collectives.h"

namespace xla_like {

using CollectivesFactory =
    std::function<absl::StatusOr<std::unique_ptr<Collectives>>(CollectivesOptions)>;

// A built-in backend registers itself when its library is linked in. A name is taken once.
absl::Status RegisterCollectives(absl::string_view name, CollectivesFactory factory);

// An unknown name is an error that lists the known ones.
absl::StatusOr<std::unique_ptr<Collectives>> CreateCollectives(absl::string_view name,
                                                               CollectivesOptions options = {});

// Sorted.
std::vector<std::string> RegisteredCollectives();

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_COLLECTIVES_REGISTRY_H_
