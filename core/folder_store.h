// A store that needs no server: a folder with a file for each key.

#ifndef XLA_LIKE_CORE_FOLDER_STORE_H_
#define XLA_LIKE_CORE_FOLDER_STORE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "xla_like/core/key_value_store.h"

namespace xla_like {

// For the processes of one user that can all see `folder`, which is made if it is missing. Each job
// needs a folder of its own, and its files stay.
absl::StatusOr<std::shared_ptr<KeyValueStore>> MakeFolderStore(const std::string& folder);

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_FOLDER_STORE_H_
