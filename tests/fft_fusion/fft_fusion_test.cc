#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "tests/fft_fusion/chain_writer.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/test_support.h"
#include "xla_like/loaded_executable.h"

namespace xla_like {
namespace {

using Bytes = std::vector<std::byte>;
const CompileOptions kAsWritten = {.passes = {.optimize = false}};

struct Setting {
  std::string backend = "threads";
  bool donate = false;
  int plain_rank = -1;  // Whose input and result are not in shared memory.
  int threads = 1;
};

template <typename Real>
void FillRandomly(const Buffer& buffer, std::minstd_rand& random) {
  for (Real& real : buffer.As<Real>()) real = static_cast<int>(random() % 2001 - 1000) / Real{777};
}

// Each rank has a Collectives of its own, as a process would, unless the backend is `threads`.
template <typename Body>
std::vector<absl::Status> OnEachRank(int ranks, const std::string& backend, const Body& body) {
  const std::shared_ptr<Collectives> first =
      CreateCollectives(backend, {.timeout = absl::Seconds(60)}).value();
  std::vector<absl::Status> statuses(ranks);
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      const std::shared_ptr<Collectives> own =
          backend == "threads" ? first : CreateCollectives(backend, first->options()).value();
      statuses[rank] = body(rank, *own);
    });
  }
  threads.clear();
  return statuses;
}

std::vector<Bytes> ResultsOf(const Executable& executable, bool is_double, const Setting& setting) {
  std::vector<Bytes> results(executable.num_devices());
  const auto run = [&](int rank, Collectives& collectives) -> absl::Status {
    XL_ASSIGN_OR_RETURN(auto loaded,
                        LoadedExecutable::Load(
                            executable, collectives,
                            {.devices = {DeviceId(rank)}, .threads_per_device = setting.threads}));
    XL_ASSIGN_OR_RETURN(const DeviceBuffers buffers, loaded.AllocateBuffers(setting.donate));
    std::minstd_rand random(rank + 1);
    std::vector<BufferView> arguments;
    for (const Buffer& argument : buffers.arguments) {
      is_double ? FillRandomly<double>(argument, random) : FillRandomly<float>(argument, random);
      arguments.push_back(argument.view());
    }
    Bytes plain(buffers.results[0].bytes()), plain_input(arguments[0].bytes());
    if (rank == setting.plain_rank) {
      arguments[0].Read(0, std::ssize(plain_input), plain_input.data());
      arguments[0] = BufferView::Of(plain_input);
    }
    const BufferView result =
        rank == setting.plain_rank ? BufferView::Of(plain) : buffers.results[0].view();
    if (!setting.donate) std::memset(result.data(), 0x7f, result.bytes());
    XL_RETURN_IF_ERROR(loaded.devices()[0].Execute(arguments, {&result, 1}));
    results[rank].assign(result.data(), result.data() + result.bytes());
    return loaded.devices()[0].Barrier();
  };
  for (const absl::Status& status : OnEachRank(executable.num_devices(), setting.backend, run)) {
    XL_EXPECT_OK(status);
  }
  return results;
}

template <typename Real>
double RelativeError(const std::vector<Bytes>& got, const std::vector<Bytes>& want) {
  double error = 0, norm = 1e-300;
  for (size_t rank = 0; rank < want.size(); ++rank) {
    if (got[rank].size() != want[rank].size()) return 1;
    const auto* a = reinterpret_cast<const Real*>(got[rank].data());
    const auto* b = reinterpret_cast<const Real*>(want[rank].data());
    for (size_t i = 0, count = want[rank].size() / sizeof(Real); i < count; ++i) {
      error += (double{a[i]} - b[i]) * (double{a[i]} - b[i]);
      norm += double{b[i]} * b[i];
    }
  }
  return std::sqrt(error / norm);
}

int Count(const std::string& text, absl::string_view word) {
  return std::vector<absl::string_view>(absl::StrSplit(text, word)).size() - 1;
}

// Returns the thunks of the fused program. All settings must give the same bits.
std::string ExpectSameAsUnfused(const ChainWriter& chain, const std::vector<Setting>& settings) {
  SCOPED_TRACE(chain.Text());
  const Executable unfused = Executable::Compile(chain.Text(false), kAsWritten).value();
  EXPECT_EQ(Count(unfused.ThunksText(), "fused"), 0);
  const std::vector<Bytes> want = ResultsOf(unfused, chain.is_double(), {});
  std::string thunks;
  std::vector<Bytes> first;
  for (const Setting& setting : settings) {
    const Executable fused =
        Executable::Compile(chain.Text(true, setting.donate), kAsWritten).value();
    const std::vector<Bytes> got = ResultsOf(fused, chain.is_double(), setting);
    if (first.empty()) first = got, thunks = fused.ThunksText();
    EXPECT_LT(
        chain.is_double() ? RelativeError<double>(got, want) : RelativeError<float>(got, want),
        chain.is_double() ? 1e-14 : 3e-6)
        << setting.backend << "\n"
        << thunks;
    EXPECT_TRUE(got == first) << setting.backend << "\n" << thunks;
  }
  return thunks;
}

const std::vector<Setting> kEverywhere = {
    {}, {"shm"}, {"tcp"}, {"gloo"}, {.backend = "shm", .plain_rank = 1}, {.threads = 3}};

// Expects nothing but `steps` fused thunks.
void ExpectWhollyFused(const ChainWriter& chain, int steps,
                       const std::vector<Setting>& settings = kEverywhere) {
  const std::string thunks = ExpectSameAsUnfused(chain, settings);
  EXPECT_EQ(Count(thunks, ": fused "), steps) << thunks;
  EXPECT_EQ(Count(thunks, " -> "), steps) << thunks;
}

TEST(FftFusionTest, Slab) { ExpectWhollyFused(Slab(3, 48, 120), 2); }

TEST(FftFusionTest, SlabInManyChunksThatBypassTheCaches) {
  ExpectWhollyFused(Slab(2, 2048, 1040), 2, {{"shm"}, {.backend = "tcp", .threads = 2}});
}

TEST(FftFusionTest, UnevenRealSlabAndItsInverse) {
  ChainWriter chain(4, {19, 72}, /*is_double=*/true, /*is_real=*/true);
  chain.Resize(1, 66).Fft("RFFT").Resize(1, 36).AllToAll(1, 0).Resize(0, 75).Transpose({1, 0});
  ExpectWhollyFused(chain.Fft("FFT").Scale(0.25), 2);
  chain.MultiplyByTable({1}).Fft("IFFT").Transpose({1, 0}).Resize(0, 76).AllToAll(0, 1);
  ExpectWhollyFused(chain.Resize(1, 34).Fft("IRFFT", 1, 67).Resize(1, 72), 3);
}

TEST(FftFusionTest, ThreeDimensionsTakeTwoPassesOverMemory) {
  ChainWriter chain(2, {16, 32, 24});
  chain.Fft("FFT", 2).AllToAll(1, 0).Transpose({1, 2, 0}).Fft("FFT").Transpose({2, 0, 1});
  ExpectWhollyFused(chain.AllToAll(0, 1), 2);
}

TEST(FftFusionTest, FourStep) {
  ExpectWhollyFused(FourStep(2, 64), 2);
  ExpectWhollyFused(FourStep(2, 1024), 2, {{"shm"}, {"tcp"}});
}

TEST(FftFusionTest, OnlyALeadingExchange) {
  ChainWriter chain(3, {7, 63});
  ExpectWhollyFused(chain.AllToAll(1, 0).Resize(0, 13).Transpose({1, 0}).Fft("FFT"), 1);
}

TEST(FftFusionTest, ExchangeAlongTheBatch) {
  ExpectWhollyFused(ChainWriter(4, {6, 20, 16}).Fft("IFFT").AllToAll(1, 0, 2), 1);
}

TEST(FftFusionTest, DonationNeedsOneMoreShard) {
  const auto three_stages =
      +[](int64_t side) { return Slab(2, side, side).Fft("FFT").AllToAll(1, 1); };
  for (const auto& make : {three_stages, +[](int64_t side) { return Slab(2, side, side); },
                           +[](int64_t side) { return FourStep(2, side); }}) {
    ExpectSameAsUnfused(make(64), {{.donate = true}, {.backend = "tcp", .donate = true}});
    XL_ASSERT_OK_AND_ASSIGN(const Executable large,
                            Executable::Compile(make(8192).Text(true, true)));
    EXPECT_LT(large.memory_use().temporaries, (256 + 32) << 20) << large.ThunksText();
  }
}

TEST(FftFusionTest, DonationNeedsOneMoreShardAroundALongPaddedAxis) {
  const auto make = [](int64_t length) {
    ChainWriter chain(3, {1, length + 1});
    chain.Resize(1, length).Fft("FFT").Resize(1, length + 1).AllToAll(1, 0).Resize(0, 2);
    return chain.Transpose({1, 0}).Fft("FFT").Transpose({1, 0}).Resize(0, 3).AllToAll(0, 1);
  };
  XL_ASSERT_OK_AND_ASSIGN(const Executable large,
                          Executable::Compile(make(1 << 25).Text(true, true)));
  EXPECT_LT(large.memory_use().temporaries, (256 + 32) << 20) << large.ThunksText();
}

TEST(FftFusionTest, LargeLocalChainHasAStepForEachStage) {
  ChainWriter chain(1, {2048, 1024});
  chain.Fft("FFT", 2);
  const Executable executable = Executable::Compile(chain.Text(true, true)).value();
  EXPECT_EQ(Count(executable.ThunksText(), ": fused "), 2) << executable.ThunksText();
  XL_ASSERT_OK_AND_ASSIGN(auto collectives, CreateCollectives("threads", {}));
  XL_ASSERT_OK_AND_ASSIGN(auto loaded, LoadedExecutable::Load(executable, *collectives));
  XL_ASSERT_OK_AND_ASSIGN(const DeviceBuffers buffers, loaded.AllocateBuffers(/*donate=*/true));
  const std::span<float> reals = buffers.arguments[0].As<float>();
  std::ranges::fill(reals, 1);
  XL_ASSERT_OK(loaded.devices()[0].Execute(buffers));
  EXPECT_EQ(reals[0], 2048 * 1024);
  EXPECT_EQ(std::ranges::count(reals, 0), std::ssize(reals) - 2);
}

TEST(FftFusionTest, LastOfThreeStagesWorksInPlace) {
  ChainWriter chain(2, {16, 34});
  chain.Fft("FFT").AllToAll(1, 0).Transpose({1, 0}).Fft("IFFT").Transpose({1, 0}).AllToAll(0, 1);
  chain.Resize(1, 33).Fft("IRFFT", 1, 64).Resize(1, 68);
  const std::string thunks = ExpectSameAsUnfused(chain, {{.donate = true}});
  EXPECT_TRUE(absl::StrContains(thunks, "(result0) -> (result0)")) << thunks;
}

TEST(FftFusionTest, ResizesOfSeveralAxesNeedNoPassOfTheirOwn) {
  ChainWriter chain(2, {4, 20, 36}, /*is_double=*/false, /*is_real=*/true);
  chain.Resize(1, 17).Resize(2, 30).Fft("RFFT", 2).Resize(1, 18).Resize(2, 19).AllToAll(1, 0);
  EXPECT_EQ(Count(ExpectSameAsUnfused(chain, {{}}), "fused rfft 30, fft 17, all-to-all"), 1);
}

TEST(FftFusionTest, AFactorBeforeTheTransformKeepsItFromOverflowing) {
  for (const bool is_real : {false, true}) {
    ChainWriter chain(2, {16, 1024}, /*is_double=*/false, is_real);
    chain.Scale(1e38).Barrier().Scale(1e-10).Fft(is_real ? "RFFT" : "FFT").AllToAll(0, 1);
    EXPECT_EQ(Count(ExpectSameAsUnfused(chain, {{}}), ": fused "), 1);
  }
}

TEST(FftFusionTest, FewLongRows) {
  ExpectWhollyFused(ChainWriter(2, {2, 3072}).Fft("FFT").AllToAll(1, 0), 1);
}

TEST(FftFusionTest, InALoop) {
  const std::string thunks = ExpectSameAsUnfused(Slab(2, 32, 16).CallFrom(R"(
    more {
      state = (s32[], c64[16,16]) parameter(0)
      i = s32[] get-tuple-element(state), index=0
      three = s32[] constant(3)
      ROOT less = pred[] compare(i, three), direction=LT
    }
    step {
      state = (s32[], c64[16,16]) parameter(0)
      i = s32[] get-tuple-element(state), index=0
      x = c64[16,16] get-tuple-element(state), index=1
      one = s32[] constant(1)
      next = s32[] add(i, one)
      y = c64[16,16] call(x), to_apply=chain
      ROOT updated = (s32[], c64[16,16]) tuple(next, y)
    }
    ENTRY main {
      x = c64[16,16] parameter(0)
      zero = s32[] constant(0)
      first = (s32[], c64[16,16]) tuple(zero, x)
      last = (s32[], c64[16,16]) while(first), condition=more, body=step
      ROOT y = c64[16,16] get-tuple-element(last), index=1
    })"),
                                                 {{}, {.backend = "tcp", .donate = true}});
  EXPECT_EQ(Count(thunks, ": fused "), 2) << thunks;
}

TEST(FftFusionTest, ExchangesInABranchStayAsTheyAre) {
  const std::string thunks = ExpectSameAsUnfused(Slab(2, 32, 16).CallFrom(R"(
    ENTRY main {
      x = c64[16,16] parameter(0)
      id = u32[] replica-id()
      branch = s32[] convert(id)
      ROOT y = c64[16,16] conditional(branch, x, x), branch_computations={chain, chain}
    })"),
                                                 {{}});
  EXPECT_EQ(Count(thunks, ": fused "), 0) << thunks;
}

void AddRandomStep(ChainWriter& chain, std::mt19937& random) {
  const Dims dims = chain.dims();
  const int64_t rank = std::ssize(dims), dim = random() % rank, choice = random() % 12;
  Dims order = IotaDims(rank);
  std::ranges::shuffle(order, random);
  if (choice < 4) {
    const int64_t axes = 1 + random() % std::min<int64_t>(rank, 3);
    const int64_t length = std::max<int64_t>(2 * dims.back() - 1 - random() % 2, 1);
    const char* complex_types[] = {"FFT", "IFFT", "FFT", "IFFT", "IRFFT"};
    chain.Fft(chain.is_real() ? "RFFT" : complex_types[random() % 5], axes, length);
  } else if (choice < 7) {
    const int64_t group = chain.ranks() == 4 && random() % 2 == 0 ? 2 : chain.ranks();
    if (dims[dim] % group != 0) chain.Resize(dim, (dims[dim] / group + 1) * group);
    chain.AllToAll(dim, random() % rank, group);
  } else if (choice < 9) {
    chain.Transpose(order);
  } else if (choice == 9) {
    chain.Resize(dim, std::max<int64_t>(dims[dim] + random() % 7 - 3, 1));
  } else if (choice == 10) {
    order.resize(random() % (rank + 1));
    std::ranges::sort(order);
    random() % 3 == 0 ? chain.Scale(-0.5) : chain.MultiplyByTable(order);
  } else {
    Dims other = dims;
    const int64_t factor = std::gcd(other[dim], int64_t{1} + random() % 8);
    other[dim] /= factor;
    other[order[0]] *= factor;
    chain.Reshape(other);
  }
}

TEST(FftFusionTest, RandomChains) {
  constexpr int64_t kSizes[] = {1, 2, 3, 4, 6, 8, 9, 12, 16, 17, 24, 32, 40};
  constexpr int kChains = 150;
  int exchanges_fused = 0;
  for (int seed = 0; seed < kChains && !HasFailure(); ++seed) {
    std::mt19937 random(seed + kChains * testing::GTEST_FLAG(random_seed));
    Dims dims(2 + random() % 2);
    for (int64_t& size : dims) size = kSizes[random() % std::size(kSizes)];
    const int ranks = 1 + random() % 4;
    const bool is_double = random() % 2 == 0, is_real = random() % 4 == 0;
    ChainWriter chain(ranks, dims, is_double, is_real);
    if (seed % 4 == 0 && dims[0] % ranks == 0)
      chain.AllToAll(0, std::ssize(dims) - 1).Fft(is_real ? "RFFT" : "FFT");
    for (int steps = 2 + random() % 8; steps > 0; --steps) AddRandomStep(chain, random);
    exchanges_fused +=
        Count(ExpectSameAsUnfused(
                  chain, {{}, {.backend = seed % 4 == 0 ? "shm" : "threads", .plain_rank = 0}}),
              ", all-to-all in");
  }
  EXPECT_GT(exchanges_fused, kChains / 2);
}

TEST(FftFusionTest, RanksThatDisagreeOnTheTransformAreAnError) {
  for (const char* backend : {"shm", "tcp"}) {
    const auto run = [&](int rank, Collectives& collectives) -> absl::Status {
      ChainWriter chain(2, {16, 32});
      chain.Fft(rank == 0 ? "FFT" : "IFFT").AllToAll(1, 0);
      XL_ASSIGN_OR_RETURN(const Executable executable, Executable::Compile(chain.Text()));
      XL_ASSIGN_OR_RETURN(auto loaded,
                          LoadedExecutable::Load(executable, collectives, {{DeviceId(rank)}}));
      XL_ASSIGN_OR_RETURN(const DeviceBuffers buffers, loaded.AllocateBuffers());
      return loaded.devices()[0].Execute(buffers);
    };
    for (const absl::Status& status : OnEachRank(2, backend, run)) {
      EXPECT_TRUE(absl::StrContains(status.message(), "all-to-all #0 (256 c64 a rank) at v5"))
          << status;
    }
  }
}

TEST(FftFusionTest, NoPeerWritesOnceAnAbortedExecutionHasReturned) {
  XL_ASSERT_OK_AND_ASSIGN(const Executable executable,
                          Executable::Compile(Slab(2, 1024, 1024).Text()));
  for (const char* backend : {"threads", "shm", "tcp"}) {
    std::atomic<int> returned = 0;
    const auto run = [&](int rank, Collectives& collectives) -> absl::Status {
      XL_ASSIGN_OR_RETURN(auto loaded,
                          LoadedExecutable::Load(executable, collectives, {{DeviceId(rank)}}));
      XL_ASSIGN_OR_RETURN(const DeviceBuffers buffers, loaded.AllocateBuffers());
      LoadedDevice& device = loaded.devices()[0];
      absl::Status status = device.Execute(buffers);
      const std::jthread aborter([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        if (rank == 0) device.Abort(absl::AbortedError("enough"));
      });
      while (status.ok()) status = device.Execute(buffers);
      const Bytes ones(buffers.results[0].bytes(), std::byte{1});
      std::memcpy(buffers.results[0].data(), ones.data(), ones.size());
      for (++returned; returned < 2;) std::this_thread::yield();
      EXPECT_EQ(std::memcmp(buffers.results[0].data(), ones.data(), ones.size()), 0);
      return status;
    };
    for (const absl::Status& status : OnEachRank(2, backend, run)) {
      EXPECT_TRUE(absl::StrContains(status.message(), "enough")) << backend << ": " << status;
    }
  }
}

}  // namespace
}  // namespace xla_like
