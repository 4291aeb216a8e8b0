#include "xla_like/testing/outcome.h"

#include <algorithm>
#include <ostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla_like/testing/internal/fault_plan.h"

namespace xla_like::test {
namespace {

constexpr size_t kFaultsShown = 4;

std::string DescribeFaults(const Outcome& outcome) {
  if (!outcome.seed.has_value()) return "";
  std::string text = "\n" + internal::DescribeSeed(*outcome.seed);
  for (size_t rank = 0; rank < outcome.injected.size(); ++rank) {
    const std::vector<std::string>& faults = outcome.injected[rank];
    const size_t first = faults.size() - std::min(faults.size(), kFaultsShown);
    if (first > 0) absl::StrAppend(&text, "\n  rank ", rank, ": ", first, " earlier, and then");
    for (size_t i = first; i < faults.size(); ++i) {
      absl::StrAppend(&text, "\n  rank ", rank, ": ", faults[i]);
    }
  }
  return text;
}

}  // namespace

Outcome::Outcome(int num_ranks, const absl::Status& status)
    : std::vector<absl::Status>(std::max(num_ranks, 1), status),
      results(size()),
      injected(size()) {}

bool Outcome::IsDead(int rank) const { return std::ranges::binary_search(dead, rank); }

absl::Status Outcome::status() const {
  absl::Status first;
  std::string text;
  for (int rank = 0; rank < size(); ++rank) {
    const absl::Status& own = (*this)[rank];
    if (own.ok() || IsDead(rank)) continue;
    first.Update(own);
    absl::StrAppend(&text, "\nrank ", rank, " of ", size(), ": ", own.message());
  }
  return {first.code(), text + DescribeFaults(*this)};
}

void PrintTo(const Array& array, std::ostream* out) {
  *out << ElementTypeName(array.type) << "[" << absl::StrJoin(array.dims, ",") << "]";
}

void PrintTo(const Outcome& outcome, std::ostream* out) {
  *out << outcome.size() << (outcome.size() == 1 ? " rank" : " ranks");
  const absl::Status status = outcome.status();
  if (status.ok()) {
    *out << " with no error" << DescribeFaults(outcome);
  } else {
    *out << status.message();
  }
  if (!status.ok() || outcome.seed.has_value()) *out << "\n";
}

}  // namespace xla_like::test
