#include "xla_like/testing/conformance/suite.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>

#include "xla_like/core/status.h"

namespace xla_like::test::conformance {
namespace {

// In the order of the enumeration.
constexpr const char* kAbilityNames[] = {
    "kSendRecv",         "kRaggedAllToAll", "kStridedBuffers",     "kAllReductions",
    "kCustomReductions", "kReproducible",   "kBackgroundProgress", "kMismatchReports",
    "kStandIns",         "kTimeouts",       "kLossReports"};
static_assert(std::size(kAbilityNames) == static_cast<int>(Ability::kLossReports) + 1);

}  // namespace

std::vector<Case> AllCases() {
  std::vector<Case> all;
  for (const std::vector<Case>& some : {DataCases(), NumberCases(), FailureCases()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

void Candidate::Take(const Case& test) const {
  for (Ability ability : test.needs) {
    if (!Has(ability)) {
      GTEST_SKIP() << "The backend lacks Ability::" << kAbilityNames[static_cast<int>(ability)];
    }
  }
  test.run(*this);
}

bool Candidate::Has(Ability ability) const {
  return std::ranges::count(options_.lacks, ability) == 0;
}

std::vector<Form> Candidate::Forms() const {
  std::vector<Form> forms(kNumForms);
  for (int form = 0; form < kNumForms; ++form) forms[form] = Form(form);
  if (!Has(Ability::kSendRecv)) std::erase(forms, Form::kSendRecv);
  if (!Has(Ability::kRaggedAllToAll)) std::erase(forms, Form::kRaggedAllToAll);
  return forms;
}

Memory Candidate::MemoryNumber(uint64_t number) const {
  const bool strided = Has(Ability::kStridedBuffers);
  return Memory(number % (strided ? kNumMemories : static_cast<int>(Memory::kShortRuns)));
}

Job Candidate::JobOf(int num_ranks) const {
  return {.backend = options_.backend,
          .num_ranks = num_ranks,
          .timeout = options_.timeout,
          .prepare_process = options_.prepare_process,
          .factory = options_.factory,
          .ranks_as = options_.ranks_as,
          .time_limit = 5 * options_.timeout};
}

bool Candidate::Admits(int num_ranks) const {
  if (num_ranks <= options_.max_ranks) return true;
  [&] { GTEST_SKIP() << num_ranks << " ranks are more than the backend's max_ranks"; }();
  return false;
}

void Candidate::ExpectSuccess(const Job& job, const RankBody& body, const char* file,
                              int line) const {
  if (Admits(job.num_ranks)) OnRanks(job, body, file, line);
}

void Candidate::ExpectResults(int num_ranks, const RankBody& body,
                              const std::function<void(int, const absl::Status&)>& check) const {
  if (!Admits(num_ranks)) return;
  const auto connected = SharedByAllRanks<std::atomic<int>>();
  const Outcome outcome = RunRanks(JobOf(num_ranks), [&](Rank& rank) {
    ++*connected;
    XL_RETURN_IF_ERROR(WaitUntil([&] { return *connected == rank.size; }));
    return body(rank);
  });
  for (int rank = 0; rank < num_ranks; ++rank) {
    SCOPED_TRACE(absl::StrCat("rank ", rank, " of ", num_ranks));
    check(rank, outcome[rank]);
  }
}

}  // namespace xla_like::test::conformance
