// The fused exchange among real processes: across hosts, and with a rank that is lost in it.

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <random>

#include "absl/strings/match.h"
#include "absl/time/time.h"
#include "tests/fft_fusion/chain_writer.h"
#include "xla_like/loaded_executable.h"
#include "xla_like/testing/conformance/rank_check.h"
#include "xla_like/tests/faults/placements.h"
#include "xla_like/tests/hosts/test_support.h"

namespace xla_like::test {
namespace {

using Body = std::function<absl::Status(int rank, LoadedDevice&, const DeviceBuffers&)>;

absl::Status LoadAndRun(const Executable& executable, Collectives& collectives, int rank,
                        const Body& body) {
  XL_ASSIGN_OR_RETURN(auto loaded,
                      LoadedExecutable::Load(executable, collectives, {{DeviceId(rank)}, 1}));
  XL_ASSIGN_OR_RETURN(const DeviceBuffers buffers, loaded.AllocateBuffers());
  std::minstd_rand random(rank + 1);
  for (const Buffer& argument : buffers.arguments) {
    for (float& real : argument.As<float>()) real = random() % 1000 / 777.0F;
  }
  return body(rank, loaded.devices()[0], buffers);
}

Executable Fused(const ChainWriter& chain) {
  Executable executable = Executable::Compile(chain.Text()).value();
  EXPECT_TRUE(absl::StrContains(executable.ThunksText(), ", all-to-all in"));
  return executable;
}

void ExpectSameBitsAsOnThreads(const ChainWriter& chain, const Placement& placement) {
  const Executable executable = Fused(chain);
  std::vector<std::vector<float>> expected(chain.ranks());
  const auto run = [&](const Job& job, const auto& use_result) {
    XL_EXPECT_OK(RunJob(job, [&](Rank& rank) {
      return LoadAndRun(executable, rank.collectives, rank.index,
                        [&](int index, LoadedDevice& device, const DeviceBuffers& buffers) {
                          for (int i = 0; i < 2; ++i) XL_RETURN_IF_ERROR(device.Execute(buffers));
                          XL_RETURN_IF_ERROR(device.Barrier());
                          return use_result(buffers.results[0].As<float>(), expected[index]);
                        });
    }));
  };
  run(Placement{"threads"}.JobOf(chain.ranks()), [](auto result, std::vector<float>& kept) {
    kept.assign(result.begin(), result.end());
    return absl::OkStatus();
  });
  run(placement.JobOf(chain.ranks()), [](auto result, const std::vector<float>& kept) {
    RANK_CHECK(std::ranges::equal(result, kept));
    return absl::OkStatus();
  });
}

TEST(FusedAcrossHostsTest, GivesTheSameBitsAsThreads) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 2});
  for (const ChainWriter& chain : {Slab(3, 48, 120), Slab(3, 1536, 1536), FourStep(4, 256)}) {
    ExpectSameBitsAsOnThreads(chain, {"auto", hosts.get()});
  }
}

// What the ranks share, outside the backend.
struct Loss {
  std::atomic<pid_t> culprit;
  std::atomic<bool> resumed_and_failed;
  std::atomic<int> survivors_failed;
};

constexpr int kRanks = 3, kCulprit = 1;

// The culprit's table is unreadable from its middle on, so the fault strikes in mid-transform.
void StrikeWhileReading(const Buffer& table, int signal) {
  static std::span<std::byte> guarded;
  static int fault;
  guarded = table.As<std::byte>().subspan(table.bytes() / 2);
  fault = signal;
  std::signal(SIGSEGV, [](int) {
    raise(fault);
    mprotect(guarded.data(), guarded.size(), PROT_READ | PROT_WRITE);
  });
  mprotect(guarded.data(), guarded.size(), PROT_NONE);
}

absl::Status Survive(Loss& loss, int signal, LoadedDevice& device, const DeviceBuffers& buffers) {
  absl::Status status = device.Execute(buffers);
  const std::span<uint8_t> result = buffers.results[0].As<uint8_t>();
  std::ranges::fill(result, 7);
  if (++loss.survivors_failed == kRanks - 1 && signal == SIGSTOP) kill(loss.culprit, SIGCONT);
  XL_RETURN_IF_ERROR(WaitUntil([&] {
    return signal == SIGSTOP ? loss.resumed_and_failed.load() : loss.survivors_failed == kRanks - 1;
  }));
  RANK_CHECK(std::ranges::count(result, 7) == std::ssize(result));
  return status;
}

void ExpectSurvivorsNameTheCulprit(const Placement& placement, int signal) {
  SCOPED_TRACE(placement.Name());
  ChainWriter chain(kRanks, {1024, 16, 48});
  const Executable executable = Fused(chain.Fft("FFT").MultiplyByTable({0, 1}).AllToAll(2, 0));
  const std::shared_ptr<Loss> loss = SharedByAllRanks<Loss>();
  const Body body = [&](int rank, LoadedDevice& device, const DeviceBuffers& buffers) {
    XL_RETURN_IF_ERROR(device.Execute(buffers));
    XL_RETURN_IF_ERROR(device.Barrier());
    if (rank != kCulprit) return Survive(*loss, signal, device, buffers);
    loss->culprit = getpid();
    StrikeWhileReading(buffers.arguments[1], signal);
    absl::Status status = device.Execute(buffers);
    loss->resumed_and_failed = !status.ok();
    return status;
  };
  const Job job = placement.JobOf(kRanks, [&](int, CollectivesOptions& options) {
    if (signal == SIGSTOP) options.silence_limit = absl::Seconds(3);
    return absl::OkStatus();
  });
  const std::vector<absl::Status> statuses = RunRanks(
      job, [&](Rank& rank) { return LoadAndRun(executable, rank.collectives, rank.index, body); });
  for (const int rank : {0, 2}) {
    EXPECT_TRUE(absl::IsUnavailable(statuses[rank]) &&
                absl::StrContains(statuses[rank].message(), "rank 1"))
        << statuses[rank];
  }
}

class FusedLossTest : public testing::TestWithParam<int> {};

TEST_P(FusedLossTest, InSharedMemory) { ExpectSurvivorsNameTheCulprit({"shm"}, GetParam()); }

TEST_P(FusedLossTest, AcrossHosts) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 2});
  ExpectSurvivorsNameTheCulprit({"auto", hosts.get()}, GetParam());
}

INSTANTIATE_TEST_SUITE_P(, FusedLossTest, testing::Values(SIGKILL, SIGSTOP), [](const auto& info) {
  return info.param == SIGKILL ? "Killed" : "Frozen";
});

}  // namespace
}  // namespace xla_like::test
