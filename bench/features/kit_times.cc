// The test kit: a job whose ranks add up their numbers.

#include "bench/features/api_times.h"
#include "xla_like/core/status.h"
#include "xla_like/testing/ranks.h"

namespace xla_like::bench {
namespace {

absl::Status AddUpRanks(test::Rank& rank) {
  int32_t sum = rank.index;
  const BufferView view(&sum, sizeof(sum));
  XL_RETURN_IF_ERROR(
      rank.communicator->AllReduce(view, view, ElementType::kS32, ReductionKind::kSum).Await());
  return sum == rank.size * (rank.size - 1) / 2 ? absl::OkStatus()
                                                : absl::InternalError("the sum is wrong");
}

}  // namespace

Seconds TimeKit(Words words) {
  XL_ASSIGN_OR_RETURN(const int64_t ranks, NumberIn(words.back()));
  return MedianSeconds([&] {
    return test::RunJob({words[0], static_cast<int>(ranks)}, AddUpRanks);
  });
}

}  // namespace xla_like::bench
