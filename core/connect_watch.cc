#include "xla_like/core/connect_watch.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/time/clock.h"
#include "xla_like/core/collectives.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

// A large clique on few cores is slow to connect even when all is well.
constexpr absl::Duration kConnectTimePerRank = absl::Milliseconds(250);

}  // namespace

ConnectWatch::ConnectWatch(const CollectivesOptions& options, const CliqueKey& clique,
                           absl::Duration timeout, std::vector<std::string> request_keys)
    : options_(options),
      clique_(clique),
      request_keys_(std::move(request_keys)),
      start_(absl::Now()),
      deadline_(start_ + timeout),
      next_check_(start_ + kInterval),
      absent_(request_keys_.size()) {
  std::iota(absent_.begin(), absent_.end(), 0);
}

absl::Status ConnectWatch::LookForAbsentRanks(bool all) {
  std::vector<int> absent;
  for (int rank : absent_) {
    if (all || absent.empty()) {
      const absl::Status found = options_.store->Get(request_keys_[rank], {}).status();
      if (found.ok()) continue;
      if (!absl::IsDeadlineExceeded(found)) return found;
    }
    absent.push_back(rank);
  }
  absent_ = std::move(absent);
  return absl::OkStatus();
}

absl::Status ConnectWatch::Check() {
  const absl::Time now = absl::Now();
  const bool over = now >= deadline_;
  if (now < next_check_ && !over) return absl::OkStatus();
  // This process has been stopped itself, so the others' silence proves nothing.
  if (now - next_check_ > absl::Seconds(2)) all_present_since_.reset();
  next_check_ = now + kInterval / 2;
  const bool warns = !warned_ && now - start_ >= options_.warn_after;
  if (!request_keys_.empty() && !over) {
    // A rank that gives up sets this key. Asking is also how one hears that the store has lost one.
    const absl::StatusOr<std::string> failure =
        options_.store->Get(request_keys_[0] + "/failure", {});
    if (failure.ok()) return absl::AbortedError(*failure);
    if (!absl::IsDeadlineExceeded(failure.status())) return failure.status();
  }
  XL_RETURN_IF_ERROR(LookForAbsentRanks(over || warns));
  if (over) {
    return absl::DeadlineExceededError(absl::StrCat(
        "timed out after ", absl::FormatDuration(deadline_ - start_),
        absent_.empty() ? "" : absl::StrCat("; ", clique_.DescribeRanks(absent_), " never came")));
  }
  if (warns && !absent_.empty()) {
    warned_ = true;
    options_.warn(absl::StrCat("connecting clique ", clique_.ToString(), " has waited ",
                               absl::FormatDuration(options_.warn_after), " for ",
                               clique_.DescribeRanks(absent_)));
  }
  if (!absent_.empty() || request_keys_.empty()) return absl::OkStatus();
  all_present_since_ = all_present_since_.value_or(now);
  const absl::Duration limit = options_.silence_limit + clique_.size() * kConnectTimePerRank;
  if (now - *all_present_since_ < limit) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("it began to connect, but has not answered for ", absl::FormatDuration(limit),
                   ": its process has ended or is frozen, or its host is cut off"));
}

absl::StatusOr<std::string> ConnectWatch::Get(absl::string_view key) {
  while (true) {
    absl::StatusOr<std::string> value =
        options_.store->Get(key, std::clamp(deadline_ - absl::Now(), {}, kInterval));
    if (!absl::IsDeadlineExceeded(value.status())) return value;
    XL_RETURN_IF_ERROR(Check());
  }
}

}  // namespace xla_like
