#include "xla_like/cli/bench_method.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

namespace xla_like::bench {
namespace {

// A prime, so that a misplaced block or chunk shows.
constexpr int64_t kPeriod = 251;

// Element i of round r is value (i + r) % kPeriod of the pattern.
class Pattern {
 public:
  Pattern(int64_t width, const Arithmetic& arithmetic, const std::function<int64_t(int64_t)>& value)
      : width_(width), twice_(2 * kPeriod * width) {
    for (int64_t i = 0; i < 2 * kPeriod; ++i) {
      arithmetic.encode(value(i % kPeriod), &twice_[i * width]);
    }
  }

  void Write(std::byte* to, int64_t bytes, int64_t phase) const {
    for (int64_t at = 0; at < bytes; at += kPeriod * width_) {
      std::memcpy(to + at, From(phase), std::min(kPeriod * width_, bytes - at));
    }
  }

  int64_t CountWrong(const std::byte* data, int64_t count, int64_t phase) const {
    int64_t wrong = 0;
    for (int64_t at = 0; at < count; at += kPeriod) {
      const int64_t length = std::min(kPeriod, count - at);
      if (std::memcmp(data + at * width_, From(phase), length * width_) == 0) continue;
      for (int64_t i = 0; i < length; ++i) {
        wrong += std::memcmp(data + (at + i) * width_, From(phase + i), width_) != 0 ? 1 : 0;
      }
    }
    return wrong;
  }

 private:
  const std::byte* From(int64_t phase) const { return &twice_[phase % kPeriod * width_]; }

  int64_t width_;
  std::vector<std::byte> twice_;
};

// Every rank's pattern, and after them their reduction.
std::vector<Pattern> MakePatterns(const Problem& problem, const Arithmetic& arithmetic) {
  const auto value = [&](int rank, int64_t i) -> int64_t {
    return rank < arithmetic.num_varying_ranks ? (i * i + 37 * rank) % kPeriod % 4 + 1 : 1;
  };
  std::vector<Pattern> patterns;
  patterns.reserve(problem.num_ranks + 1);
  for (int rank = 0; rank < problem.num_ranks; ++rank) {
    patterns.emplace_back(problem.width, arithmetic, [&](int64_t i) { return value(rank, i); });
  }
  patterns.emplace_back(problem.width, arithmetic, [&](int64_t i) {
    int64_t result = value(0, i);
    for (int rank = 1; rank < problem.num_ranks; ++rank) {
      result = arithmetic.reduce(result, value(rank, i));
    }
    return result;
  });
  return patterns;
}

int64_t CountWrong(const Problem& problem, const std::vector<Pattern>& patterns,
                   const std::byte* output, int64_t round) {
  const auto& [op, width, rank, num_ranks, count, input_bytes, output_bytes] = problem;
  const int64_t own_block = round + rank * count;
  switch (op) {
    case Op::kAllReduce:
    case Op::kReduce:
      return op == Op::kReduce && rank != 0 ? 0 : patterns.back().CountWrong(output, count, round);
    case Op::kReduceScatter:
      return patterns.back().CountWrong(output, count, own_block);
    case Op::kBroadcast:
      return rank == 0 ? 0 : patterns[0].CountWrong(output, count, round);
    case Op::kPermute:
      return patterns[(rank + num_ranks - 1) % num_ranks].CountWrong(output, count, round);
    case Op::kSendRecv:
      return rank % 2 == 0 ? 0 : patterns[rank - 1].CountWrong(output, count, round);
    default:
      break;
  }
  int64_t wrong = 0;
  for (int from = 0; from < num_ranks; ++from) {
    wrong += patterns[from].CountWrong(
        output + from * count * width,
        op == Op::kRaggedAllToAll ? problem.RaggedCount(from, rank) : count,
        op == Op::kAllGather ? round : own_block);
  }
  return wrong;
}

void ReadEveryLine(const volatile std::byte* data, int64_t bytes) {
  constexpr int64_t kLineBytes = 64;
  for (int64_t at = 0; at < bytes; at += kLineBytes) {
    [[maybe_unused]] const std::byte first = data[at];
  }
}

double MicrosecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

Op OpNamed(std::string_view name) {
  return Op(std::find(kOpNames.begin(), kOpNames.end(), name) - kOpNames.begin());
}

Problem::Problem(Op op, int64_t bytes, int64_t width, int rank, int num_ranks)
    : op(op), width(width), rank(rank), num_ranks(num_ranks) {
  const bool exchanges = op == Op::kAllToAll || op == Op::kRaggedAllToAll;
  const int input_blocks = exchanges || op == Op::kReduceScatter ? num_ranks : 1;
  const int output_blocks = exchanges || op == Op::kAllGather ? num_ranks : 1;
  count = op == Op::kBarrier ? 0 : bytes / width / std::max(input_blocks, output_blocks);
  if (op != Op::kBarrier && bytes > 0) count = std::max<int64_t>(count, 1);
  input_bytes = count * width * input_blocks;
  output_bytes = count * width * output_blocks;
}

Arithmetic::Arithmetic()
    : encode([](int64_t value, std::byte* element) {
        const auto real = static_cast<float>(value);
        std::memcpy(element, &real, sizeof(real));
      }),
      reduce(std::plus<int64_t>()) {}

Measurement Measure(Library& library, const Problem& problem, const Arithmetic& arithmetic,
                    const Settings& settings, std::byte* input, std::byte* output) {
  constexpr size_t kWarmUpCalls = 2;
  constexpr size_t kLeastCalls = 5;
  const std::vector<Pattern> patterns = MakePatterns(problem, arithmetic);
  const std::function<void()> call = library.Prepare(problem, input, output);
  const std::byte* result = library.LeavesResultInInput(problem.op) ? input : output;
  const auto start = std::chrono::steady_clock::now();
  std::vector<double> times;
  int64_t wrong = 0;
  // Ranks agree on the time spent only between batches, each half as long as all before it.
  for (double spent_us = 0; spent_us < settings.seconds * 1e6 && !library.failed();) {
    const size_t end = std::max(kWarmUpCalls + kLeastCalls, times.size() * 3 / 2);
    times.reserve(end);
    for (size_t round = times.size(); round < end; ++round) {
      patterns[problem.rank].Write(input, problem.input_bytes, round);
      library.UploadInput();
      library.Barrier();
      const auto before = std::chrono::steady_clock::now();
      call();
      if (settings.read_output) ReadEveryLine(result, problem.output_bytes);
      times.push_back(MicrosecondsSince(before));
      // Otherwise a rank that shares a core would be timed while another writes its next input.
      library.Barrier();
      if (round + 1 == end) {
        library.DownloadResult();
        wrong = std::max(wrong, CountWrong(problem, patterns, result, round));
      }
    }
    spent_us = MicrosecondsSince(start);
    library.MaxOverRanks({&spent_us, 1});
  }
  if (library.failed()) return {};
  times.push_back(wrong);
  library.MaxOverRanks(times);
  const std::span timed(times.begin() + kWarmUpCalls, times.end() - 1);
  std::nth_element(timed.begin(), timed.begin() + timed.size() / 2, timed.end());
  return {timed[timed.size() / 2], std::ssize(timed), static_cast<int64_t>(times.back())};
}

}  // namespace xla_like::bench
