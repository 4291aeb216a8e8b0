// The distributed FFT, with its ranks as threads.

#include <algorithm>
#include <vector>

#include "bench/features/api_times.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/fft.h"
#include "xla_like/simulation.h"

namespace xla_like::bench {
namespace {

constexpr int kRanks = 2;

absl::StatusOr<DistributedFft> PlanFor(Words dimensions, int64_t ranks,
                                       const CompileOptions& options = {}) {
  FftProblem problem;
  for (const std::string& word : dimensions) {
    XL_ASSIGN_OR_RETURN(problem.dims.emplace_back(), NumberIn(word));
  }
  return DistributedFft::Plan(problem, static_cast<int>(ranks), {}, options);
}

// Lets `time` use the input, the output and a backend, and then saves the output.
Seconds WithArrays(const std::string& folder,
                   const std::function<Seconds(BufferView, BufferView, Collectives&)>& time) {
  XL_ASSIGN_OR_RETURN(std::string input, ReadFile(folder + "/arg0.raw"));
  std::string output(input.size(), 0);
  XL_ASSIGN_OR_RETURN(const auto threads, CreateCollectives("threads"));
  Seconds seconds =
      time({input.data(), std::ssize(input)}, {output.data(), std::ssize(output)}, *threads);
  XL_RETURN_IF_ERROR(WriteFile(folder + "/out0.raw", output));
  return seconds;
}

}  // namespace

Seconds TimeWholeFft(Words words) {
  return WithArrays(
      words[0], [&](const BufferView& in, const BufferView& out, Collectives& threads) {
        return MedianSeconds([&]() -> absl::Status {
          XL_ASSIGN_OR_RETURN(const DistributedFft fft, PlanFor(words.subspan(1), kRanks));
          XL_ASSIGN_OR_RETURN(LoadedFft loaded, LoadedFft::Load(fft, threads));
          return loaded.TransformWhole(in, out);
        });
      });
}

// The shards that are timed hold zeros. The result that is checked is of the same loaded transform.
Seconds TimeLoadedFft(Words words) {
  constexpr int kCalls = 9;
  XL_ASSIGN_OR_RETURN(const DistributedFft fft, PlanFor(words.subspan(1), kRanks));
  const auto time = [&](const BufferView& in, const BufferView& out,
                        Collectives& threads) -> Seconds {
    XL_ASSIGN_OR_RETURN(LoadedFft loaded, LoadedFft::Load(fft, threads));
    XL_RETURN_IF_ERROR(loaded.TransformWhole(in, out));
    std::vector<double> by_rank(kRanks);
    XL_RETURN_IF_ERROR(loaded.ForEachRank([&](int rank) {
      XL_ASSIGN_OR_RETURN(const Buffer shard, loaded.AllocateShard());
      XL_ASSIGN_OR_RETURN(
          by_rank[rank],
          MedianSeconds([&] { return loaded.Execute(rank, shard.view(), shard.view()); },
                        [&] { return loaded.loaded().devices()[rank].Barrier(); }, kCalls));
      return absl::OkStatus();
    }));
    return std::ranges::max(by_rank);
  };
  return WithArrays(words[0], time);
}

Seconds TimePredictingFft(Words words) {
  XL_ASSIGN_OR_RETURN(const int64_t ranks, NumberIn(words[0]));
  XL_ASSIGN_OR_RETURN(const simulator::Machine machine, LoadMachine("h100"));
  return MedianSeconds([&]() -> absl::Status {
    XL_ASSIGN_OR_RETURN(const DistributedFft fft,
                        PlanFor(words.subspan(1), ranks, ForSimulation()));
    return simulator::Predict(fft.executable().plan(), machine).status();
  });
}

}  // namespace xla_like::bench
