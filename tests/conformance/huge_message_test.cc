// Messages of more than 2^31 elements. It needs 10 GB of memory, so it runs only when named:
//   bazel test //tests/conformance:huge_message_test

#include <cstring>

#include "xla_like/testing/conformance/rank_check.h"

namespace xla_like::test {
namespace {

constexpr int64_t kBoundary = int64_t{1} << 31;
constexpr int64_t kCount = kBoundary + 4098;
constexpr int64_t kProbes[] = {0, kCount / 2 - 1, kCount / 2, kBoundary - 1, kBoundary, kCount - 1};

absl::Status MoveHugeMessages(Rank& rank, MemoryKind kind) {
  XL_ASSIGN_OR_RETURN(const Buffer input, rank.collectives.Allocate(kCount));
  XL_ASSIGN_OR_RETURN(const Buffer output, rank.collectives.Allocate(kCount));
  const BufferView send(input.data(), kCount, kind), recv(output.data(), kCount, kind);
  const auto value = [](int from, int64_t at) {
    return static_cast<uint8_t>(at % 101 + 1 + 7 * from);
  };
  for (int64_t at : kProbes) {
    for (int64_t alike : {at, (at + kCount / 2) % kCount})
      input.As<uint8_t>()[alike] = value(rank.index, alike);
  }
  const std::span<uint8_t> result = output.As<uint8_t>();
  Communicator& communicator = *rank.communicator;
  const RankId peer(1 - rank.index);

  XL_RETURN_IF_ERROR(communicator.AllReduce(send, recv, ElementType::kU8, {}).Await());
  for (int64_t at : kProbes) RANK_CHECK(result[at] == value(0, at) + value(1, at));

  XL_RETURN_IF_ERROR(communicator.AllToAll(send, recv, ElementType::kU8).Await());
  for (int64_t at : kProbes) {
    RANK_CHECK(result[at] ==
               value(at / (kCount / 2), rank.index * (kCount / 2) + at % (kCount / 2)));
  }

  XL_RETURN_IF_ERROR(AwaitAll(std::array{communicator.Send(send, ElementType::kU8, peer),
                                         communicator.Recv(recv, ElementType::kU8, peer)}));
  for (int64_t at : kProbes) RANK_CHECK(result[at] == value(peer.value(), at));
  return absl::OkStatus();
}

TEST(HugeMessage, BothSidesOfTheBoundaryArrive) {
  for (const auto& [backend, kind] :
       {std::pair("shm", MemoryKind::kLibrary), std::pair("shm", MemoryKind::kPlain),
        std::pair("gloo", MemoryKind::kPlain)}) {
    XL_EXPECT_OK(
        RunJob({.backend = backend, .num_ranks = 2, .time_limit = absl::InfiniteDuration()},
               [kind = kind](Rank& rank) { return MoveHugeMessages(rank, kind); }));
  }
}

}  // namespace
}  // namespace xla_like::test
