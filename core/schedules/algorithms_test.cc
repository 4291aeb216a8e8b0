#include "xla_like/core/schedules/algorithms.h"

#include <random>

#include "xla_like/core/schedules/checker.h"
#include "xla_like/core/test_support.h"

namespace xla_like::schedules {
namespace {

// Problems with a random root, random permute pairs and random ragged sizes.
class Case {
 public:
  Case(const Problem& shape, std::mt19937& random)
      : targets_(shape.num_ranks),
        send_counts_(shape.num_ranks, std::vector<int64_t>(shape.num_ranks)),
        recv_counts_(send_counts_),
        problems_(shape.num_ranks, shape) {
    const int size = shape.num_ranks;
    const int root = random() % size;
    for (int rank = 0; rank < size; ++rank) {
      if (IsRooted(shape.kind)) problems_[rank].peer = root;
      if (shape.kind == OperationKind::kPermute && random() % 4 != 0) {
        problems_[rank].peer = random() % size;
        targets_[problems_[rank].peer].emplace_back(rank);
      }
      for (int peer = 0; shape.kind == OperationKind::kRaggedAllToAll && peer < size; ++peer) {
        send_counts_[rank][peer] = recv_counts_[peer][rank] = random() % (shape.count + 1);
      }
    }
    for (int rank = 0; rank < size; ++rank) {
      problems_[rank].rank = rank;
      problems_[rank].targets = targets_[rank];
      problems_[rank].send_counts = send_counts_[rank];
      problems_[rank].recv_counts = recv_counts_[rank];
    }
  }

  std::span<const Problem> problems() const { return problems_; }

 private:
  std::vector<std::vector<RankId>> targets_;
  std::vector<std::vector<int64_t>> send_counts_;
  std::vector<std::vector<int64_t>> recv_counts_;
  std::vector<Problem> problems_;
};

void CheckSizes(const Algorithm& algorithm, OperationKind kind, int num_ranks) {
  std::mt19937 random(num_ranks);
  Problem shape = {.kind = kind, .num_ranks = num_ranks, .frame_elements = 2};
  if (&algorithm == &kHalvingDoubling) shape.frame_elements = num_ranks;
  // Enough chunks to wrap around the frames in flight, and to end on half a group.
  Problem large = shape;
  large.send_counts = large.recv_counts = {&large.count, 1};
  while (algorithm.extent(large).chunks <= kFramesInFlight) ++large.count;
  std::vector<int64_t> counts = {0, large.count};
  if (num_ranks <= 9)
    counts.insert(counts.end(), {1, num_ranks - 1, num_ranks + 1, 3 * large.count});
  for (int64_t count : counts) {
    shape.count = kind == OperationKind::kBarrier ? 0 : count;
    // What works in place works otherwise too.
    const bool in_place = kind != OperationKind::kRaggedAllToAll;
    XL_ASSERT_OK(CheckSchedules(algorithm, Case(shape, random).problems(), in_place))
        << algorithm.name << ", kind " << static_cast<int>(kind) << ", " << num_ranks
        << " ranks, count " << count;
  }
}

TEST(AlgorithmsTest, AllPassTheCheckerFor1To64Ranks) {
  for (int kind = 0; !IsPointToPoint(OperationKind(kind)); ++kind) {
    int supporting = 0;
    for (const Algorithm* algorithm : kAlgorithms) {
      if (!algorithm->supports(OperationKind(kind))) continue;
      ++supporting;
      for (int num_ranks = 1; num_ranks <= 64 && !HasFailure(); ++num_ranks) {
        CheckSizes(*algorithm, OperationKind(kind), num_ranks);
      }
    }
    EXPECT_GT(supporting, 0) << kind;
  }
}

struct Traffic {
  int64_t frames = 0;
  int64_t elements = 0;
};

Traffic SentBy(const Algorithm& algorithm, const Problem& problem) {
  Traffic traffic;
  Schedule schedule;
  for (schedule.Start(algorithm, problem); !schedule.finished(); schedule.Next()) {
    for (const Place& place : schedule.step().destinations) {
      if (place.space != Place::Space::kPeer) continue;
      traffic.frames += !place.continues;
      traffic.elements += schedule.step().count;
    }
  }
  return traffic;
}

TEST(AlgorithmsTest, HalvingSendsTheLeastDataInLogarithmicallyManyFrames) {
  for (auto [num_ranks, frames] : {std::pair{2, 1}, {3, 2}, {6, 3}, {8, 3}, {33, 6}}) {
    const Traffic traffic =
        SentBy(kHalvingDoubling, {OperationKind::kReduceScatter, 1, num_ranks, 10, 1000});
    EXPECT_EQ(traffic.frames, frames);
    EXPECT_EQ(traffic.elements, 10 * (num_ranks - 1));
  }
}

TEST(AlgorithmsTest, CountsBeyond32Bits) {
  const int64_t count = int64_t{3} << 32;
  const Problem problem = {OperationKind::kAllReduce, 0, 3, count, 1 << 24};
  EXPECT_EQ(SentBy(kRing, problem).elements, 2 * count * 2 / 3);
}

}  // namespace
}  // namespace xla_like::schedules
