// The key-value store of a test's job.

#ifndef XLA_LIKE_TESTING_INTERNAL_JOB_STORE_H_
#define XLA_LIKE_TESTING_INTERNAL_JOB_STORE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "xla_like/core/key_value_store.h"

namespace xla_like::test::internal {

// A list in memory that forked processes share. It takes no lock across processes, so one that dies
// or freezes holds up no other.
class JobStore final : public KeyValueStore {
 public:
  static absl::StatusOr<std::shared_ptr<JobStore>> Create();
  explicit JobStore(std::shared_ptr<void> memory);

  absl::Status Set(absl::string_view key, absl::string_view value) override;
  absl::StatusOr<std::string> Get(absl::string_view key, absl::Duration timeout) override;
  void ExpectFrom(const CliqueKey& clique, absl::string_view prefix) override;

  // From now on, nobody waits for this rank to connect.
  void MarkDead(int rank);
  // Fails every request from now on, in every process.
  void Close();
  absl::Status CheckOpen() const;

 private:
  struct Entry;
  struct Header;

  Entry& EntryAt(uint64_t offset) const;
  // Needs `mutex_`. Indexes what other processes have added.
  void CatchUp();
  absl::StatusOr<std::string> GetNow(absl::string_view key);

  const std::shared_ptr<void> memory_;
  Header& header_;
  std::mutex mutex_;
  Entry* last_;
  std::map<absl::string_view, absl::string_view> index_;
  std::map<std::string, CliqueKey> cliques_;  // By the prefix of their keys.
  std::vector<DeviceId> dead_;
};

}  // namespace xla_like::test::internal

#endif  // XLA_LIKE_TESTING_INTERNAL_JOB_STORE_H_
