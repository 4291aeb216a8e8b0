#include "xla_like/cli/outcomes.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "xla_like/cli/report_subject.h"
#include "xla_like/core/collectives.h"
#include "xla_like/core/status.h"

namespace xla_like {

void Outcomes::Add(RankRange ranks, std::optional<int> subject,
                   absl::StatusOr<std::string> outcome) {
  const absl::Status& status = outcome.status();
  if (!subject.has_value()) {
    MarkHeard(ranks);
    failures_.push_back(
        {kDeath, "",
         absl::InternalError(absl::StrCat(ranks.count == 1 ? "" : "the process of ",
                                          ranks.ToString(), " ", status.message()))});
  } else if (subject == kWarning) {
    if (warnings_.insert(*outcome).second) WarnOnStandardError(*outcome);
  } else if (subject == kAttachment) {
    if (outcome->size() > attachment_.size()) attachment_ = *std::move(outcome);
  } else if (subject == kJobNews) {
    failures_.push_back({kOtherTask, "", status});
  } else if (subject == kWholeTask) {
    MarkHeard(ranks);
    failures_.push_back({CauseOf(status), "", status});
  } else {
    const RankRange rank = {*subject, 1};
    MarkHeard(rank);
    if (status.ok()) {
      results_[rank.first] = *std::move(outcome);
    } else {
      failures_.push_back({CauseOf(status), num_ranks_ > 1 ? rank.ToString() : "", status});
    }
  }
}

void Outcomes::MarkHeard(RankRange ranks) {
  const int offset = ranks.first - ranks_.first;
  if (offset >= 0 && offset < ranks_.count) std::fill_n(heard_.begin() + offset, ranks.count, true);
}

bool Outcomes::complete() const {
  return failed() ? std::ranges::count(heard_, false) == 0 : std::ssize(results_) == num_results_;
}

bool Outcomes::lacks_cause() const {
  return results_.empty() && std::ranges::all_of(failures_, [](const Failure& failure) {
           return failure.cause == kPeerFailure;
         });
}

std::string Outcomes::SilentRanks() const {
  std::vector<std::string> runs;
  for (auto end = heard_.begin(); end != heard_.end();) {
    const auto begin = std::find(end, heard_.end(), false);
    end = std::find(begin, heard_.end(), true);
    const RankRange run = {ranks_.first + static_cast<int>(begin - heard_.begin()),
                           static_cast<int>(end - begin)};
    if (run.count > 0) runs.push_back(run.ToString());
  }
  return absl::StrJoin(runs, ", ");
}

absl::StatusOr<std::vector<std::string>> Outcomes::Conclude() && {
  if (!failed()) {
    std::vector<std::string> in_order;
    in_order.reserve(results_.size());
    for (auto& [rank, result] : results_) in_order.push_back(std::move(result));
    return in_order;
  }
  const Failure& root = *std::ranges::min_element(failures_, {}, &Failure::cause);
  const auto alike = std::ranges::count(failures_, root.status, &Failure::status);
  std::string message(root.status.message());
  if (!root.place.empty() && alike != num_ranks_) message = absl::StrCat(root.place, ": ", message);
  // The rank that timed out may have been waiting for one that was itself held up.
  if (root.cause == kTimeout && !complete()) {
    absl::StrAppend(&message, "; no answer came from ", SilentRanks());
  }
  if (!attachment_.empty()) absl::StrAppend(&message, "\n", attachment_);
  return absl::Status(root.status.code(), message);
}

Outcomes::Cause Outcomes::CauseOf(const absl::Status& status) {
  if (absl::IsAborted(status) || absl::IsUnavailable(status) || absl::IsCancelled(status)) {
    return kPeerFailure;
  }
  return absl::IsDeadlineExceeded(status) ? kTimeout : kOwnError;
}

}  // namespace xla_like
