// Sums an array over four threads with the communicator alone: no HLO and no coordinator.
//   bazel run //examples:communicator

#include <algorithm>
#include <iostream>
#include <vector>

#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

absl::Status SumOverRanks() {
  XL_ASSIGN_OR_RETURN(const auto collectives, CreateCollectives("threads"));
  XL_ASSIGN_OR_RETURN(const Communicators ranks, collectives->CreateLocalCommunicators(4));
  std::vector<Buffer> buffers;
  for (const auto& communicator : ranks) {
    XL_ASSIGN_OR_RETURN(buffers.emplace_back(), collectives->Allocate(1 << 20));
    std::ranges::fill(buffers.back().As<float>(), communicator->rank().value() + 1);
  }

  // No call waits for a peer, so one thread can issue for all ranks.
  std::vector<Future> futures(ranks.size());
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    const BufferView view = buffers[rank].view();
    futures[rank] = ranks[rank]->AllReduce(view, view, ElementType::kF32, ReductionKind::kSum);
  }
  XL_RETURN_IF_ERROR(AwaitAll(futures));
  std::cout << "1 + 2 + 3 + 4 = " << buffers[0].As<float>().back() << '\n';
  return absl::OkStatus();
}

}  // namespace
}  // namespace xla_like

int main() {
  const absl::Status status = xla_like::SumOverRanks();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
