#include "xla_like/cli/simulate/calibrate.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/time/clock.h"
#include "xla_like/cli/median.h"
#include "xla_like/cli/rank_execution.h"
#include "xla_like/core/os/cache_sizes.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/status.h"
#include "xla_like/simulator/calibration/fit.h"

namespace xla_like::simulate {
namespace {

// A probe's time is the median of its rounds, which lie seconds apart.
constexpr int kRounds = 3;
// On a crowded host, each execution may wait for a turn on a core. After this long, the probes that
// are left run only a few times, and no further round begins.
constexpr absl::Duration kPatience = absl::Seconds(20);
constexpr int kHurriedRepeats = 3;

simulator::Host HostAtHand(const std::string& backend, int ranks) {
  const int cores = static_cast<int>(AllowedCpus().size());
  const CacheSizes& caches = CacheSizes::OfThisHost();
  simulator::Host host{backend, ranks, {caches.level1}};
  for (int64_t bytes :
       {caches.level2 * std::max(1, cores / ranks), caches.Level3Share(ranks, cores)}) {
    if (bytes > host.cache_bytes.back()) host.cache_bytes.push_back(bytes);
  }
  host.memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / ranks;
  return host;
}

// Enough for a few milliseconds, and the same on every rank.
int RepeatsFor(const Executable& executable) {
  return static_cast<int>(
      std::clamp<int64_t>((64 << 20) / (executable.memory_use().peak() + 1), 5, 101));
}

absl::StatusOr<std::string> MeasureOnRank(const std::vector<Executable>& probes,
                                          const LaunchedRank& context, absl::Time hurry_from) {
  XL_ASSIGN_OR_RETURN(const std::unique_ptr<Communicator> all, context.ConnectAll());
  std::vector<double> seconds;
  for (const Executable& probe : probes) {
    int32_t hurries = absl::Now() > hurry_from;
    const BufferView vote(&hurries, sizeof(hurries));
    XL_RETURN_IF_ERROR(all->AllReduce(vote, vote, ElementType::kS32, ReductionKind::kMax).Await());
    XL_ASSIGN_OR_RETURN(const RankExecution execution,
                        RankExecution::Run(probe, context, RandomArguments(0, probe),
                                           hurries ? kHurriedRepeats : RepeatsFor(probe)));
    std::vector<double> slowest(execution.microseconds().size());
    XL_RETURN_IF_ERROR(all->AllReduce(BufferView::Of(execution.microseconds()),
                                      BufferView::Of(slowest), ElementType::kF64,
                                      ReductionKind::kMax)
                           .Await());
    seconds.push_back(Median(slowest) / 1e6);
  }
  return std::string(reinterpret_cast<const char*>(seconds.data()),
                     seconds.size() * sizeof(double));
}

}  // namespace

absl::StatusOr<simulator::Machine> Calibrate(const LaunchOptions& launch, int ranks) {
  const simulator::Calibration calibration = PlanCalibration(HostAtHand(launch.backend, ranks));
  std::vector<Executable> executables;
  std::vector<simulator::MeasuredProbe> measured;
  for (const simulator::Probe& probe : calibration.probes) {
    absl::StatusOr<Executable> executable = Executable::Compile(probe.hlo);
    if (absl::IsUnimplemented(executable.status())) continue;  // A build without FFTW.
    XL_RETURN_IF_ERROR(executable.status());
    XL_RETURN_IF_ERROR(executable->CheckMemoryFits(ranks));
    measured.push_back({&probe, &executable->plan()});
    executables.push_back(*std::move(executable));
  }
  std::vector<std::vector<double>> rounds(measured.size());
  const absl::Time hurry_from = absl::Now() + kPatience;
  for (int round = 0; round < kRounds; ++round) {
    XL_ASSIGN_OR_RETURN(const std::vector<std::string> results,
                        Launch(launch, ranks, [&](const LaunchedRank& context) {
                          return MeasureOnRank(executables, context, hurry_from);
                        }));
    for (size_t i = 0; i < measured.size(); ++i) {
      std::memcpy(&rounds[i].emplace_back(), &results[0][i * sizeof(double)], sizeof(double));
      measured[i].seconds = Median(rounds[i]);
    }
    if (absl::Now() > hurry_from) break;
  }
  return FitMachine(calibration.machine, measured);
}

}  // namespace xla_like::simulate
