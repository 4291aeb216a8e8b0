// One operation on one rank, with data that differs by rank, position and seed, and its check.

#ifndef XLA_LIKE_TESTING_CONFORMANCE_TRIAL_H_
#define XLA_LIKE_TESTING_CONFORMANCE_TRIAL_H_

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "xla_like/testing/ranks.h"

namespace xla_like::test {

// The operations, with the two forms of all-to-all apart and a send paired with a receive.
enum class Form {
  kAllReduce,
  kReduce,
  kReduceScatter,
  kAllGather,
  kBroadcast,
  kAllToAll,
  kAllToAllOfLists,
  kRaggedAllToAll,
  kPermute,
  kSendRecv,
};
constexpr int kNumForms = 10;

// "AllReduce".
const char* FormName(Form form);

// Whether a rank's larger buffer holds a block for every rank.
bool HasBlockPerRank(Form form);

enum class Memory { kLibrary, kPlain, kUnaligned, kShortRuns, kLongRuns };
constexpr int kNumMemories = 5;

struct TrialSpec {
  Form form;
  int64_t count;  // Of u32: in a block if HasBlockPerRank, and otherwise in all.
  int seed = 0;   // Also picks the root, the permutation and the ragged sizes.
  // Ranks may differ in these.
  Memory memory = Memory::kLibrary;
  bool in_place = false;  // Ignored by the forms that have no such thing.
};

class Trial {
 public:
  // Prepares the buffers and issues the operation.
  Trial(Rank& rank, const TrialSpec& spec);
  ~Trial();

  const std::vector<Future>& futures() const { return futures_; }

  // Waits, then checks the result, that the input is unchanged, and that nothing near was written.
  absl::Status Finish();

 private:
  class Array;

  void IssueReduction();
  void IssueMove();
  void IssueAllToAll();
  void IssueRagged();
  // Makes the input, holding this rank's data, and the output.
  void MakeArrays(int64_t input_count, int64_t output_count, bool in_place);
  uint32_t Value(int rank, int64_t position) const;
  // Says that `count` outputs from `at` are `source`'s inputs from `from`.
  void Expect(int64_t at, int64_t count, int source, int64_t from);
  absl::Status Check() const;

  Rank& rank_;
  const TrialSpec spec_;
  const int root_;
  std::unique_ptr<Array> input_, output_;  // In place, there is only the output.
  BufferView send_, recv_;
  std::vector<uint32_t> expected_;  // All of the output.
  std::vector<Future> futures_;
};

inline absl::Status RunTrial(Rank& rank, const TrialSpec& spec) {
  return Trial(rank, spec).Finish();
}

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTING_CONFORMANCE_TRIAL_H_
