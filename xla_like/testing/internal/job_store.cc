#include "xla_like/testing/internal/job_store.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "xla_like/core/alignment.h"
#include "xla_like/core/doorbell.h"
#include "xla_like/core/os/descriptor.h"
#include "xla_like/core/status.h"
#include "xla_like/testing/ranks.h"

namespace xla_like::test::internal {
namespace {

// Only the pages that are used take memory.
constexpr uint64_t kBytes = 64 << 20;
constexpr absl::string_view kDeadPrefix = "test/dead/";

}  // namespace

// Followed by the key and the value.
struct JobStore::Entry {
  char* text() { return reinterpret_cast<char*>(this + 1); }

  std::atomic<uint64_t> next;  // An offset, or 0.
  uint64_t key_bytes, value_bytes;
};

struct JobStore::Header {
  Entry first;
  std::atomic<uint64_t> used;
  std::atomic<bool> closed;
  Doorbell changed;
};

absl::StatusOr<std::shared_ptr<JobStore>> JobStore::Create() {
  std::shared_ptr<void> memory = AllocateForAllRanks(kBytes);
  if (memory == nullptr) return ErrnoError("cannot map the job's store");
  return std::make_shared<JobStore>(std::move(memory));
}

JobStore::JobStore(std::shared_ptr<void> memory)
    : memory_(std::move(memory)),
      header_(*static_cast<Header*>(memory_.get())),
      last_(&header_.first) {
  header_.used = sizeof(Header);
}

JobStore::Entry& JobStore::EntryAt(uint64_t offset) const {
  return *reinterpret_cast<Entry*>(static_cast<char*>(memory_.get()) + offset);
}

void JobStore::CatchUp() {
  while (const uint64_t next = last_->next) {
    last_ = &EntryAt(next);
    absl::string_view key(last_->text(), last_->key_bytes);
    index_[key] = {key.end(), last_->value_bytes};
    if (int rank = 0; absl::ConsumePrefix(&key, kDeadPrefix) && absl::SimpleAtoi(key, &rank)) {
      dead_.emplace_back(rank);
    }
  }
}

absl::Status JobStore::Set(absl::string_view key, absl::string_view value) {
  XL_RETURN_IF_ERROR(CheckOpen());
  const uint64_t bytes = RoundUp(sizeof(Entry) + key.size() + value.size(), alignof(Entry));
  const uint64_t offset = header_.used.fetch_add(bytes);
  if (offset + bytes > kBytes) {
    return absl::ResourceExhaustedError(absl::StrCat("a test's store holds ", kBytes, " bytes"));
  }
  Entry& entry = EntryAt(offset);
  entry.key_bytes = key.copy(entry.text(), key.size());
  entry.value_bytes = value.copy(entry.text() + key.size(), value.size());
  const std::lock_guard lock(mutex_);
  for (bool linked = false; !linked;) {
    CatchUp();
    if (index_.contains(key)) return absl::AlreadyExistsError(absl::StrCat(key, " is set already"));
    uint64_t none = 0;
    linked = last_->next.compare_exchange_strong(none, offset);
  }
  header_.changed.Ring();
  return absl::OkStatus();
}

absl::StatusOr<std::string> JobStore::GetNow(absl::string_view key) {
  XL_RETURN_IF_ERROR(CheckOpen());
  const std::lock_guard lock(mutex_);
  CatchUp();
  if (const auto found = index_.find(key); found != index_.end()) return std::string(found->second);
  for (DeviceId dead : dead_) {
    for (const auto& [prefix, clique] : cliques_) {
      const std::optional<RankId> rank = clique.RankOf(dead);
      if (rank.has_value() && absl::StartsWith(key, prefix)) {
        return absl::UnavailableError(clique.DescribeRank(rank->value()) + " has died");
      }
    }
  }
  return absl::DeadlineExceededError(absl::StrCat("nobody set ", key));
}

void JobStore::ExpectFrom(const CliqueKey& clique, absl::string_view prefix) {
  const std::lock_guard lock(mutex_);
  cliques_.emplace(prefix, clique);
}

void JobStore::MarkDead(int rank) { Set(absl::StrCat(kDeadPrefix, rank), "").IgnoreError(); }

absl::StatusOr<std::string> JobStore::Get(absl::string_view key, absl::Duration timeout) {
  for (const absl::Time deadline = absl::Now() + timeout;;) {
    const uint32_t ticket = header_.changed.TakeTicket();
    absl::StatusOr<std::string> value = GetNow(key);
    const absl::Duration left = std::min(deadline - absl::Now(), absl::Hours(1));
    const bool waits = absl::IsDeadlineExceeded(value.status()) && left > absl::ZeroDuration();
    if (waits) header_.changed.Sleep(ticket, absl::ToChronoNanoseconds(left));
    header_.changed.ReturnTicket();
    if (!waits) return value;
  }
}

void JobStore::Close() {
  header_.closed = true;
  header_.changed.Ring();
}

absl::Status JobStore::CheckOpen() const {
  return header_.closed ? absl::AbortedError("the job has failed") : absl::OkStatus();
}

}  // namespace xla_like::test::internal
