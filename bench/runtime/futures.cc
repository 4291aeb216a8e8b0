// Prints what a future costs beside the blocking call, for an all-reduce over two devices.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "xla_like/cli/median.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/status.h"
#include "xla_like/loaded_executable.h"

namespace xla_like {
namespace {

constexpr int kRanks = 2;
constexpr int kRounds = 9;

constexpr absl::string_view kModule = R"(HloModule futures, replica_count=2
sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = f32[] add(a, b) }
ENTRY main {
  x = f32[$0] parameter(0)
  ROOT y = f32[$0] all-reduce(x), replica_groups={}, to_apply=sum
})";

// Issues one execution. The benchmark awaits only the last future of a round.
struct Style {
  absl::string_view name;
  Future (*issue)(LoadedDevice&, const DeviceBuffers&);
};

constexpr Style kStyles[] = {
    {"Execute", [](LoadedDevice& d, const DeviceBuffers& b) -> Future { return d.Execute(b); }},
    {"ExecuteAsync and Await",
     [](LoadedDevice& d, const DeviceBuffers& b) -> Future { return d.ExecuteAsync(b).Await(); }},
    {"The same with a timeout",
     [](LoadedDevice& d, const DeviceBuffers& b) -> Future {
       return d.ExecuteAsync(b, {.timeout = absl::Minutes(1)}).Await();
     }},
    {"Queued, and the last awaited",
     [](LoadedDevice& d, const DeviceBuffers& b) { return d.ExecuteAsync(b); }},
};

absl::Status TimeRound(int calls, const std::function<Future()>& issue,
                       std::vector<double>& times) {
  const auto start = std::chrono::steady_clock::now();
  Future last;
  for (int call = 0; call < calls; ++call) last = issue();
  XL_RETURN_IF_ERROR(last.Await());
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  times.push_back(took.count() / calls);
  return absl::OkStatus();
}

// With a thread for each device, bound to a core as the command's ranks are.
absl::Status TimeOwnThreads(const Executable& executable, Collectives& threads, int calls) {
  std::vector<LoadedExecutable> loaded;  // Each style's queue learns its habits.
  for (size_t style = 0; style < std::size(kStyles); ++style) {
    XL_ASSIGN_OR_RETURN(LoadedExecutable next, LoadedExecutable::Load(executable, threads));
    loaded.push_back(std::move(next));
  }
  const std::vector<int> cpus = AllowedCpusByCore();
  const absl::Status status = loaded[0].ForEachDevice([&](int rank, LoadedDevice&) {
    BindThisThread(ShareOfRank(cpus, rank, kRanks));
    XL_ASSIGN_OR_RETURN(const DeviceBuffers buffers, loaded[0].AllocateBuffers());
    std::vector<std::vector<double>> times(loaded.size());
    for (int turn = 0; turn < kRounds * loaded.size(); ++turn) {
      const size_t style = turn % loaded.size();
      LoadedDevice& device = loaded[style].devices()[rank];
      XL_RETURN_IF_ERROR(device.Barrier());
      XL_RETURN_IF_ERROR(TimeRound(
          calls, [&] { return kStyles[style].issue(device, buffers); }, times[style]));
    }
    for (size_t style = 0; rank == 0 && style < times.size(); ++style) {
      absl::PrintF("  %-42s %8.2f us\n", kStyles[style].name, Median(times[style]));
    }
    return absl::OkStatus();
  });
  BindThisThread(cpus);
  return status;
}

absl::Status TimeOneThread(const Executable& executable, Collectives& threads, int calls) {
  XL_ASSIGN_OR_RETURN(LoadedExecutable loaded, LoadedExecutable::Load(executable, threads));
  std::vector<DeviceBuffers> buffers(kRanks);
  for (DeviceBuffers& own : buffers) {
    XL_ASSIGN_OR_RETURN(own, loaded.AllocateBuffers());
  }
  std::vector<double> times;
  for (int round = 0; round < kRounds; ++round) {
    XL_RETURN_IF_ERROR(TimeRound(
        calls, [&] { return loaded.ExecuteAsync(buffers).Await(); }, times));
  }
  absl::PrintF("  %-42s %8.2f us\n", "One thread issues and awaits both devices", Median(times));
  return absl::OkStatus();
}

absl::Status Main() {
  XL_ASSIGN_OR_RETURN(const auto threads, CreateCollectives("threads"));
  for (const int bytes : {64, 64 << 10, 1 << 20}) {
    XL_ASSIGN_OR_RETURN(const Executable executable,
                        Executable::Compile(absl::Substitute(kModule, bytes / 4)));
    const int calls = std::min(10'000, (128 << 20) / bytes);
    absl::PrintF("%d bytes\n", bytes);
    XL_RETURN_IF_ERROR(TimeOwnThreads(executable, *threads, calls));
    XL_RETURN_IF_ERROR(TimeOneThread(executable, *threads, calls));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace xla_like

int main() {
  const absl::Status status = xla_like::Main();
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
  return status.ok() ? 0 : 1;
}
