#include "xla_like/testing/internal/fault_plan.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"

namespace xla_like::test::internal {
namespace {

constexpr absl::Duration kLongestLinger = absl::Milliseconds(1);

// The standard fixes what seed_seq gives, so a seed means the same on every machine.
template <size_t kCount>
std::array<uint32_t, kCount> Draw(uint64_t seed, absl::string_view subject) {
  const std::string text = absl::StrCat(seed, " ", subject);
  std::array<uint32_t, kCount> words = {};
  std::seed_seq(text.begin(), text.end()).generate(words.begin(), words.end());
  return words;
}

bool Heads(uint32_t word) { return word >> 31 != 0; }

absl::Duration UpTo(absl::Duration most, uint32_t word) {
  return absl::Trunc(most * (word * 0x1p-32), absl::Microseconds(1));
}

void Describe(absl::string_view verb, const Setback& setback, std::vector<std::string>& parts) {
  if (setback.delay > absl::ZeroDuration()) {
    parts.push_back(absl::StrCat(verb, " ", absl::FormatDuration(setback.delay), " late"));
  }
  if (setback.held) parts.push_back(absl::StrCat(verb, " when awaited"));
}

}  // namespace

std::string Treatment::ToString() const {
  std::vector<std::string> parts;
  Describe("starts", start, parts);
  Describe("finishes", finish, parts);
  return absl::StrJoin(parts, ", ");
}

Treatment PlanTreatment(const Faults& faults, int rank, absl::string_view operation) {
  const auto words = Draw<7>(faults.seed, absl::StrCat(rank, " ", operation));
  const auto setback = [&](int first) {
    return Setback{
        Heads(words[first]) ? UpTo(faults.max_delay, words[first + 1]) : absl::Duration(),
        faults.reorder && Heads(words[first + 2])};
  };
  return {setback(0), setback(3), UpTo(kLongestLinger, words[6])};
}

absl::StatusOr<std::vector<std::optional<PlannedDeath>>> PlanDeaths(const Faults& faults,
                                                                    int num_ranks) {
  // Those that the seed may still choose.
  std::vector<int> spared(num_ranks);
  std::iota(spared.begin(), spared.end(), 0);
  for (const Death& death : faults.deaths) {
    if (death.operation < 0 || death.within < 1) {
      return InvalidArgument("a Death needs an operation from 0 on, and `within` at least 1");
    }
    if (death.rank.has_value() && std::erase(spared, *death.rank) == 0) {
      return InvalidArgument("rank ", *death.rank, " cannot die: a job of ", num_ranks,
                             " ranks has no such rank, or it dies already");
    }
  }
  if (faults.deaths.size() > num_ranks) return InvalidArgument("there are more deaths than ranks");
  std::vector<std::optional<PlannedDeath>> planned(num_ranks);
  for (size_t i = 0; i < faults.deaths.size(); ++i) {
    const Death& death = faults.deaths[i];
    const auto words = Draw<3>(faults.seed, absl::StrCat("death ", i));
    const int rank = death.rank.has_value() ? *death.rank : spared[words[0] % spared.size()];
    std::erase(spared, rank);
    planned[rank] = {int64_t{death.operation} + words[1] % death.within,
                     death.within > 1 && Heads(words[2])};
  }
  return planned;
}

std::string DescribeSeed(uint64_t seed) {
  return absl::StrCat("Faults were injected from seed ", seed, "; `.seed = ", seed,
                      "` replays them.");
}

}  // namespace xla_like::test::internal
