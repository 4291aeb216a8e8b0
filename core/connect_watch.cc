#include "xla_like/core/connect_watch.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/time/clock.h"
#include "xla_like/core/collectives.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

constexpr int kProgressKeysPerSilence = 30;

}  // namespace

ConnectWatch::ConnectWatch(const CollectivesOptions& options, const CliqueKey& clique,
                           absl::Duration timeout, std::vector<std::string> request_keys)
    : options_(options),
      clique_(clique),
      request_keys_(std::move(request_keys)),
      start_(absl::Now()),
      deadline_(start_ + timeout),
      next_check_(start_ + kInterval),
      absent_(request_keys_.size()),
      last_progress_key_(start_) {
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
  if (now - next_check_ > absl::Seconds(2)) silent_since_.reset();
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
  if (request_keys_.empty() || (!absent_.empty() && !all_expected_)) return absl::OkStatus();
  return CheckSilence(now);
}

absl::Status ConnectWatch::CheckSilence(absl::Time now) {
  if (HearOfProgress(now) || !silent_since_.has_value()) silent_since_ = now;
  if (now - *silent_since_ < options_.silence_limit) return absl::OkStatus();
  XL_RETURN_IF_ERROR(LookForAbsentRanks(/*all=*/true));
  return absl::UnavailableError(
      absl::StrCat(absent_.empty() ? "it began to connect, but" : clique_.DescribeRanks(absent_),
                   " has not answered for ", absl::FormatDuration(options_.silence_limit),
                   ": its process has ended or is frozen, or its host is cut off"));
}

std::string ConnectWatch::NextProgressKey() const {
  return absl::StrCat(request_keys_[0], "/progress/", progress_keys_);
}

bool ConnectWatch::HearOfProgress(absl::Time now) {
  const int known = progress_keys_;
  while (options_.store->Get(NextProgressKey(), {}).ok()) ++progress_keys_;
  if (progress_keys_ == known) return false;
  last_progress_key_ = now;
  return true;
}

void ConnectWatch::NoteProgress() {
  silent_since_.reset();
  const absl::Time now = absl::Now();
  // One rank's word serves for all, and a quick connect needs none.
  if (request_keys_.empty() ||
      now - last_progress_key_ < options_.silence_limit / kProgressKeysPerSilence ||
      HearOfProgress(now)) {
    return;
  }
  options_.store->Set(NextProgressKey(), "").IgnoreError();
  ++progress_keys_;
  last_progress_key_ = now;
}

absl::StatusOr<std::string> ConnectWatch::Get(absl::string_view key) {
  while (true) {
    absl::StatusOr<std::string> value =
        options_.store->Get(key, std::clamp(deadline_ - absl::Now(), {}, kInterval));
    if (value.ok()) NoteProgress();
    if (!absl::IsDeadlineExceeded(value.status())) return value;
    XL_RETURN_IF_ERROR(Check());
  }
}

}  // namespace xla_like
