// Where the processes of a job leave their addresses for one another.

#ifndef XLA_LIKE_CORE_KEY_VALUE_STORE_H_
#define XLA_LIKE_CORE_KEY_VALUE_STORE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "xla_like/core/clique.h"

namespace xla_like {

// Thread-safe. Keys are text; values are any bytes.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;

  // A key is set once; a second time is AlreadyExists.
  virtual absl::Status Set(absl::string_view key, absl::string_view value) = 0;

  // Waits until the key is set, or fails with DeadlineExceeded. A timeout of zero finds a key that
  // is set already.
  virtual absl::StatusOr<std::string> Get(absl::string_view key, absl::Duration timeout) = 0;

  // A store that knows the job's processes fails every request once one of them is lost. After this
  // call it serves this process again, whoever else is lost.
  virtual absl::Status OutliveFailures() { return absl::OkStatus(); }

  // Says that the keys that begin with `prefix` are set by the devices of `clique`. A store that
  // knows one of them to be gone can then fail a Get at once.
  virtual void ExpectFrom(const CliqueKey& /*clique*/, absl::string_view /*prefix*/) {}
};

// A store for the threads of one process.
std::shared_ptr<KeyValueStore> MakeInProcessStore();

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_KEY_VALUE_STORE_H_
