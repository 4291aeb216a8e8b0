// What is particular to this backend. The conformance suite covers the rest.

#include <sys/resource.h>

#include <future>

#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/narrow_float.h"
#include "xla_like/core/schedules/selection.h"
#include "xla_like/core/test_support.h"

namespace xla_like::network {
namespace {

using enum OperationKind;
using Issue = std::function<Future(Communicator&, int rank)>;

absl::StatusOr<Communicators> Connect(int num_ranks, const CollectivesOptions& options = {}) {
  XL_ASSIGN_OR_RETURN(const auto collectives, CreateCollectives("gloo", options));
  return collectives->CreateLocalCommunicators(num_ranks);
}

std::vector<Future> IssueOnAll(const Communicators& ranks, const Issue& issue) {
  std::vector<Future> futures(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) futures[rank] = issue(*ranks[rank], rank);
  // A rank that nobody waits for starts at once only if it has a callback.
  for (const Future& future : futures) future.OnReady([](const absl::Status&) {});
  return futures;
}

// Rows of 7 bf16, which have gaps between them if `strided`.
class Array {
 public:
  Array(int64_t count, bool strided) : pitch_(strided ? 9 : kRow), bits_(count / kRow * pitch_) {}

  static constexpr int kRow = 7;
  uint16_t& operator[](int64_t i) { return bits_.data()[i / kRow * pitch_ + i % kRow]; }
  BufferView view() const {
    const BufferView::Axis rows = {static_cast<int64_t>(bits_.size()) / pitch_, 2 * pitch_};
    return BufferView::Strided(bits_.data(), 2 * kRow, {&rows, 1}).value_or(BufferView());
  }

 private:
  int pitch_;
  std::vector<uint16_t> bits_;
};

// One rank holds 256 and the others 1, 3 or 5, so that a rounded partial sum would show.
class Bf16Trial {
 public:
  Bf16Trial(OperationKind kind, int num_ranks, int64_t count)
      : kind_(kind), num_ranks_(num_ranks), count_(count), root_(num_ranks / 2) {
    for (int rank = 0; rank < num_ranks; ++rank) {
      const int64_t input_count = count * (kind == kReduceScatter ? num_ranks : 1);
      inputs_.emplace_back(input_count, rank % 2 == 1);
      outputs_.emplace_back(count * (kind == kAllGather ? num_ranks : 1), rank % 4 >= 2);
      const std::vector<uint16_t> period = Period(rank);
      for (int64_t i = 0; i < input_count; ++i) inputs_[rank][i] = period[i % kPeriod];
    }
  }

  Future Issue(Communicator& communicator, int rank) {
    return communicator.Issue({.kind = kind_,
                               .type = ElementType::kBF16,
                               .send = inputs_[rank].view(),
                               .recv = outputs_[rank].view(),
                               .peer = root_});
  }

  int64_t CountWrong(int rank) {
    if (kind_ == kReduce && rank != root_) return 0;
    int64_t wrong = 0;
    for (int block = 0; block < (kind_ == kAllGather ? num_ranks_ : 1); ++block) {
      const auto period = Period(Reduces(kind_) ? kSum : kind_ == kAllGather ? block : root_);
      const int64_t first = kind_ == kReduceScatter ? rank * count_ : 0;
      for (int64_t i = 0; i < count_; ++i) {
        wrong += outputs_[rank][block * count_ + i] != period[(first + i) % kPeriod];
      }
    }
    return wrong;
  }

 private:
  static constexpr int kPeriod = 31;
  static constexpr int kSum = -1;

  std::vector<uint16_t> Period(int of_rank) const {
    std::vector<uint16_t> bits;
    for (int i = 0; i < kPeriod; ++i) {
      double sum = 0;
      for (int rank = 0; rank < num_ranks_; ++rank) {
        if (of_rank != kSum && rank != of_rank) continue;
        sum += i % num_ranks_ == rank ? 256 : 1 + 2 * ((i / 2 + rank) % 3);
      }
      bits.push_back(EncodeNarrowFloat(ElementType::kBF16, sum));
    }
    return bits;
  }

  OperationKind kind_;
  int num_ranks_;
  int64_t count_;
  int root_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
};

TEST(GlooCollectivesTest, EveryAlgorithmRoundsOnceInStridedBuffers) {
  for (const std::string& algorithm : schedules::AlgorithmNames(kAllReduce)) {
    for (int num_ranks : {1, 2, 6}) {
      XL_ASSERT_OK_AND_ASSIGN(const auto ranks, Connect(num_ranks, {.algorithm = algorithm}));
      for (OperationKind kind : {kAllReduce, kReduce, kReduceScatter, kAllGather, kBroadcast}) {
        if (std::ranges::count(schedules::AlgorithmNames(kind), algorithm) == 0) continue;
        for (int64_t rows : {0, 1, 20'000}) {
          SCOPED_TRACE(absl::StrCat(algorithm, " ", OperationKindName(kind), " ", rows));
          Bf16Trial trial(kind, num_ranks, rows * Array::kRow);
          XL_ASSERT_OK(AwaitAll(IssueOnAll(ranks, std::bind_front(&Bf16Trial::Issue, &trial))));
          for (int rank = 0; rank < num_ranks; ++rank) EXPECT_EQ(trial.CountWrong(rank), 0);
        }
      }
    }
  }
}

// Rank 0 issues `first` and the rest `others`; then all issue a barrier.
void ExpectBothSidesShown(const Communicators& ranks, const Operation& first,
                          const Operation& others) {
  std::vector<std::vector<std::byte>> memory(2 * ranks.size(), std::vector<std::byte>(1 << 20));
  const int size = static_cast<int>(ranks.size());
  const auto futures = IssueOnAll(ranks, [&](Communicator& communicator, int rank) {
    Operation operation = rank == 0 ? first : others;
    operation.send = operation.send.At(memory[2 * rank].data(), MemoryKind::kPlain);
    operation.recv = operation.recv.At(memory[2 * rank + 1].data(), MemoryKind::kPlain);
    (void)communicator.Issue(operation);
    return communicator.Barrier({.timeout = absl::Seconds(20)});
  });
  for (const Future& future : futures) {
    EXPECT_TRUE(FailsWith(future.Await(), {Signature::Of(first, size, 0, {}).ToString(),
                                           Signature::Of(others, size, 0, {}).ToString()}));
  }
}

TEST(GlooCollectivesTest, AnyTwoOperationsThatDifferAreShown) {
  constexpr int kRanks = 4;
  std::vector<Operation> operations = {{}};
  for (int64_t bytes : {64, 1 << 20}) {
    const BufferView whole(nullptr, bytes), part(nullptr, bytes / kRanks);
    operations.push_back({kAllReduce, ElementType::kF32, whole, whole});
    operations.push_back({kReduceScatter, ElementType::kF32, whole, part});
    operations.push_back({kReduce, ElementType::kF32, whole, whole, {}, bytes == 64 ? 0 : 2});
    operations.push_back({kBroadcast, ElementType::kF32, whole, whole, {}, bytes == 64 ? 3 : 0});
  }
  for (const Operation& first : operations) {
    std::vector<std::future<void>> trials;
    for (const Operation& others : operations) {
      if (&first == &others) continue;
      XL_ASSERT_OK_AND_ASSIGN(auto ranks, Connect(kRanks));
      trials.push_back(
          std::async(std::launch::async, ExpectBothSidesShown, std::move(ranks), first, others));
    }
  }
}

TEST(GlooCollectivesTest, RanksThatOnlyWaitForEachOtherFindOut) {
  XL_ASSERT_OK_AND_ASSIGN(const auto ranks, Connect(2));
  std::array<float, 2> values = {};
  for (const Future& future : IssueOnAll(ranks, [&](Communicator&communicator, int rank) {
         return communicator.Broadcast({}, {&values[rank], 4}, ElementType::kF32, RankId(1 - rank));
       })) {
    EXPECT_TRUE(FailsWith(future.Await(), {"root 0", "root 1"}));
  }
}

TEST(GlooCollectivesTest, ARankThatFinishesFirstMayLeave) {
  XL_ASSERT_OK_AND_ASSIGN(auto ranks, Connect(3));
  std::array<int32_t, 3> values = {7, 0, 0};
  for (int rank = 0; rank < 3; ++rank) {
    const BufferView view(&values[rank], 4);
    XL_EXPECT_OK(ranks[rank]->Broadcast(view, view, ElementType::kS32, RankId(0)).Await());
    ranks[rank].reset();
    EXPECT_EQ(values[rank], 7);
  }
}

TEST(GlooCollectivesTest, ConnectingNamesAnAbsentRank) {
  XL_ASSERT_OK_AND_ASSIGN(const auto gloo,
                          CreateCollectives("gloo", {.timeout = absl::Milliseconds(30)}));
  EXPECT_TRUE(FailsWith(
      gloo->CreateCommunicators(CliqueKey::FirstDevices(3), {{RankId(0), RankId(1)}}).status(),
      {"waiting for rank 2"}));
}

TEST(GlooCollectivesTest, RanksWithDifferentSettingsAreRefused) {
  const auto store = MakeInProcessStore();
  auto connect = [&](int rank) -> absl::Status {
    XL_ASSIGN_OR_RETURN(
        const auto gloo,
        CreateCollectives("gloo", {.store = store, .algorithm = rank ? "ring" : ""}));
    return gloo->CreateCommunicators(CliqueKey::FirstDevices(2), {{RankId(rank)}}).status();
  };
  auto other = std::async(std::launch::async, connect, 1);
  EXPECT_TRUE(FailsWith(connect(0), {"rank 1", "ring", "by size"}));
  EXPECT_TRUE(FailsWith(other.get(), {"rank 0", "ring", "by size"}));
}

// UBSan needs free descriptors for its own checks.
#ifndef __SANITIZE_ADDRESS__
TEST(GlooCollectivesTest, RunningOutOfDescriptorsIsAnError) {
  rlimit original;
  getrlimit(RLIMIT_NOFILE, &original);
  const rlimit tight = {100, original.rlim_max};
  setrlimit(RLIMIT_NOFILE, &tight);
  const absl::Status status = Connect(9).status();
  setrlimit(RLIMIT_NOFILE, &original);
  EXPECT_TRUE(FailsWith(status, {"16 sockets", "Too many open files", "100 in all"}));
}
#endif

}  // namespace
}  // namespace xla_like::network
