// How a collective is timed and checked. The peers' drivers in bench/ use it too, so it needs only
// the standard library.

#ifndef XLA_LIKE_CLI_BENCH_METHOD_H_
#define XLA_LIKE_CLI_BENCH_METHOD_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace xla_like::bench {

enum class Op {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kBroadcast,  // From rank 0.
  kReduce,     // To rank 0.
  kPermute,    // To the next rank.
  kRaggedAllToAll,
  kSendRecv,  // From each even rank to the next.
  kBarrier,
};

inline constexpr auto kOpNames = std::to_array<std::string_view>(
    {"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast", "reduce", "permute",
     "ragged-all-to-all", "send-recv", "barrier"});

// `name` is one of kOpNames.
Op OpNamed(std::string_view name);

// One operation at one size, as one rank sees it.
struct Problem {
  // `bytes` is the larger of a rank's input and output. It is rounded down to whole blocks.
  Problem(Op op, int64_t bytes, int64_t width, int rank, int num_ranks);

  // How many elements of its block a ragged all-to-all sends: all, three quarters or half.
  int64_t RaggedCount(int from, int to) const { return count - (from + to + 2) % 3 * count / 4; }
  // The other end of a send-recv, or -1 for the odd rank out.
  int partner() const { return (rank ^ 1) < num_ranks ? rank ^ 1 : -1; }

  Op op;
  int64_t width;
  int rank;
  int num_ranks;
  int64_t count;  // Elements in a block, or in all where there are no blocks.
  int64_t input_bytes;
  int64_t output_bytes;
};

// Data are small whole numbers, which every type holds and sums exactly. The default is f32 sums.
struct Arithmetic {
  Arithmetic();
  std::function<void(int64_t value, std::byte* element)> encode;
  std::function<int64_t(int64_t, int64_t)> reduce;
  int num_varying_ranks = 1 << 30;  // The others hold ones, so that a product stays small.
};

// A library, on one rank.
class Library {
 public:
  virtual ~Library() = default;
  // Prepares the problem's operation, and returns a function that runs it to its end.
  virtual std::function<void()> Prepare(const Problem& problem, std::byte* input,
                                        std::byte* output) = 0;
  virtual void Barrier() = 0;
  virtual void MaxOverRanks(std::span<double> values) = 0;
  virtual bool LeavesResultInInput(Op) const { return false; }
  // For a library that works on copies in a GPU's memory. Neither is timed.
  virtual void UploadInput() {}
  virtual void DownloadResult() {}
  virtual bool failed() const { return false; }
};

struct Settings {
  double seconds = 0.1;  // For each problem, though never fewer than five calls.
  // Time a read of the output too, which costs more or less by where the call left the data.
  bool read_output = false;
};

struct Measurement {
  double median_us;  // Over the calls, of each call's slowest rank.
  int64_t calls;
  int64_t wrong;  // Elements, on the rank with the most.
};

// Each call has a freshly written input and a barrier on either side. All ranks get one answer.
Measurement Measure(Library& library, const Problem& problem, const Arithmetic& arithmetic,
                    const Settings& settings, std::byte* input, std::byte* output);

}  // namespace xla_like::bench

#endif  // XLA_LIKE_CLI_BENCH_METHOD_H_
