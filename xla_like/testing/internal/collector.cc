#include "xla_like/testing/internal/collector.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace xla_like::test::internal {

Collector::Collector(const JobPlan& plan)
    : plan_(plan),
      outcome_(plan.job.num_ranks, absl::OkStatus()),
      returned_(plan.job.num_ranks),
      ended_(plan.job.num_ranks) {
  if (plan.job.faults.any()) outcome_.seed = plan.job.faults.seed;
}

void Collector::Take(int rank, News news, const std::string& bytes) {
  const std::lock_guard lock(mutex_);
  if (outcome_.IsDead(rank)) {
    if (news == News::kEnd) ended_[rank] = true;
    return;
  }
  switch (news) {
    case News::kAssertion:
      return TakeAssertion(rank, bytes);
    case News::kDeath:
      outcome_.dead.insert(std::ranges::upper_bound(outcome_.dead, rank), rank);
      outcome_[rank] = absl::DataLossError(bytes);
      [[fallthrough]];
    case News::kFault:
      return outcome_.injected[rank].push_back(bytes);
    case News::kReturn:
      returned_[rank] = true;
      return Record(rank, DecodeStatus(bytes));
    case News::kResult:
      return outcome_.results[rank].push_back(DecodeArray(bytes));
    case News::kEnd:
      ended_[rank] = true;
      return Record(rank, DecodeStatus(bytes));
  }
}

void Collector::TakeAssertion(int rank, const std::string& bytes) {
  const testing::TestPartResult result = DecodeAssertion(
      bytes,
      rank == kNoRank ? "On a thread that a rank started:\n"
                      : absl::StrCat("On rank ", rank, " of ", outcome_.size(), ":\n"),
      outcome_.seed.has_value() ? "\n" + DescribeSeed(*outcome_.seed) : "");
  outlet_.Report(result);
  if (result.fatally_failed()) plan_.store->Close();
}

void Collector::Record(int rank, const absl::Status& status) {
  if (outcome_.IsDead(rank)) return;
  outcome_[rank] = status;
  if (!status.ok() && plan_.errors_end_job) plan_.store->Close();
}

void Collector::TakeExit(int rank, const absl::Status& how, bool clean) {
  const std::lock_guard lock(mutex_);
  if (clean && ended_[rank]) return;
  ended_[rank] = true;
  // What the function returned may be the cause of it all.
  const absl::Status& returned = outcome_[rank];
  Record(rank, {how.code(), absl::StrCat(how.message(),
                                         returned_[rank] ? ", after its function had returned" : "",
                                         returned.ok() ? "" : ": ", returned.message())});
}

std::vector<int> Collector::RunningRanks() const {
  const std::lock_guard lock(mutex_);
  std::vector<int> ranks;
  for (int rank = 0; rank < ended_.size(); ++rank) {
    if (!ended_[rank]) ranks.push_back(rank);
  }
  return ranks;
}

void Collector::EndRunningRanks(const absl::Status& status) {
  for (int rank : RunningRanks()) TakeExit(rank, status, /*clean=*/true);
}

Outcome Collector::Conclude() && { return std::move(outcome_); }

}  // namespace xla_like::test::internal
