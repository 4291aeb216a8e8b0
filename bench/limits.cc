// Measures what bounds collectives between two cores: the round trip of a cache line, and the rate
// at which both together copy memory.
//   bazel run //bench:limits [-- --round_trip]

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

#include "xla_like/backends/cpu/collectives/cache_lines.h"
#include "xla_like/backends/cpu/collectives/reduce_kernels.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

// The median time, in seconds, of `work(side, round)` on two bound threads that meet after each
// round.
template <typename Work>
double MedianSeconds(int rounds, const Work& work) {
  const std::vector<int> cpus = AllowedCpus();
  std::atomic<int> arrivals = 0;
  std::vector<double> seconds(rounds);
  const auto run = [&](int side) {
    BindThisThread(ShareOfRank(cpus, side, 2));
    for (int round = 0; round < rounds; ++round) {
      const auto start = std::chrono::steady_clock::now();
      work(side, round);
      for (++arrivals; arrivals.load() < 2 * (round + 1);) PauseSpinning();
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      if (side == 0) seconds[round] = elapsed.count();
    }
  };
  { const std::jthread first(run, 0), second(run, 1); }
  std::nth_element(seconds.begin(), seconds.begin() + rounds / 2, seconds.end());
  return seconds[rounds / 2];
}

// Each side has a line of its own, as each rank has in a collective.
double RoundTripSeconds() {
  constexpr int kTrips = 1000;
  struct alignas(kApart) Line {
    std::atomic<int> count = 0;
  } lines[2];
  return MedianSeconds(31,
                       [&](int side, int round) {
                         for (int trip = round * kTrips + 1; trip <= (round + 1) * kTrips; ++trip) {
                           if (side == 0) lines[0].count = trip;
                           while (lines[1 - side].count.load() != trip) PauseSpinning();
                           if (side == 1) lines[1].count = trip;
                         }
                       }) /
         kTrips;
}

absl::Status PrintLimits(bool round_trip_only) {
  if (AllowedCpus().size() < 2) return absl::FailedPreconditionError("this needs two cores");
  std::printf("cache-line round trip: %.0f ns\n", 1e9 * RoundTripSeconds());
  if (round_trip_only) return absl::OkStatus();
  constexpr int64_t kBytes = 64 << 20;
  XL_ASSIGN_OR_RETURN(const auto collectives, CreateCollectives("threads"));
  XL_ASSIGN_OR_RETURN(const Buffer memory, collectives->Allocate(4 * kBytes));
  const double seconds = MedianSeconds(31, [&](int side, int) {
    std::byte* const to = memory.data() + (2 * side + 1) * kBytes;
    CopyToAll(to - kBytes, {&to, 1}, kBytes, {1});
  });
  std::printf("two cores each copy 64 MiB in %.0f us: %.1f GB/s read and written\n", 1e6 * seconds,
              4 * kBytes / seconds / 1e9);
  return absl::OkStatus();
}

}  // namespace
}  // namespace xla_like

int main(int argc, char** argv) {
  const absl::Status status =
      xla_like::PrintLimits(argc > 1 && absl::string_view(argv[1]) == "--round_trip");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
