#include "xla_like/core/key_value_store.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include "absl/strings/str_cat.h"

namespace xla_like {
namespace {

class InProcessStore : public KeyValueStore {
 public:
  absl::Status Set(absl::string_view key, absl::string_view value) override {
    const std::lock_guard lock(mutex_);
    if (!values_.emplace(key, value).second) {
      return absl::AlreadyExistsError(absl::StrCat("the key ", key, " is already set"));
    }
    changed_.notify_all();
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Get(absl::string_view key, absl::Duration timeout) override {
    // An infinite timeout would overflow the clock.
    const auto limit = absl::ToChronoNanoseconds(std::min(timeout, absl::Hours(1'000'000)));
    const std::string name(key);
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, limit, [&] { return values_.contains(name); }))
      return values_[name];
    return absl::DeadlineExceededError(
        absl::StrCat("nobody set the key ", key, " within ", absl::FormatDuration(timeout)));
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, std::string> values_;
};

}  // namespace

std::shared_ptr<KeyValueStore> MakeInProcessStore() { return std::make_shared<InProcessStore>(); }

}  // namespace xla_like
