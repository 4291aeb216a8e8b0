#include "xla_like/backends/gpu/cuda/gpu.h"

#include <algorithm>
#include <random>

#include "xla_like/backends/gpu/cuda/view_copier.h"
#include "xla_like/core/test_support.h"

namespace xla_like::gpu {
namespace {

constexpr int64_t kBytes = 1 << 16;

BufferView RandomView(std::mt19937& random, std::byte* data, int64_t unit) {
  int64_t counts[] = {2, 3, 4, 5};
  std::shuffle(std::begin(counts), std::end(counts), random);
  std::vector<BufferView::Axis> axes;
  int64_t extent = counts[0] * unit;
  for (int64_t count : std::span(counts).subspan(1)) {
    axes.push_back({count, extent + unit * static_cast<int64_t>(random() % 2)});
    extent = count * axes.back().stride;
  }
  std::ranges::shuffle(axes, random);
  return BufferView::Strided(data + random() % 3 * unit, counts[0] * unit, axes)
      .value_or(BufferView());
}

TEST(GpuTest, CopiesAndZeroesViewsAsTheHostDoes) {
  XL_ASSERT_OK_AND_ASSIGN(const auto gpu, Gpu::Open(0));
  XL_ASSERT_OK_AND_ASSIGN(const ViewCopier copier, ViewCopier::Create(gpu));
  XL_ASSERT_OK_AND_ASSIGN(const Handle stream, gpu->CreateStream());
  XL_ASSERT_OK_AND_ASSIGN(const Buffer memory, gpu->AllocatePinned(2 * kBytes));
  const Gpu::Scope scope(*gpu);
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    std::ranges::generate(memory.As<uint32_t>(), std::ref(random));
    std::vector<std::byte> want(memory.data(), memory.data() + memory.bytes());
    const int64_t unit = 1 << trial % 6;
    const BufferView from = RandomView(random, memory.data(), unit);
    const BufferView to = RandomView(random, memory.data() + kBytes, unit);
    const BufferView wanted = to.At(&want[to.data() - memory.data()], MemoryKind::kPlain);
    if (trial % 5 == 0) {
      wanted.Zero();
      XL_ASSERT_OK(copier.Zero(to, stream.get()));
    } else {
      CopyBytes(from, 0, wanted, 0, from.bytes());
      XL_ASSERT_OK(copier.Copy(from, to, stream.get()));
    }
    ASSERT_EQ(gpu->driver().cuStreamSynchronize(stream.get()), Driver::kSuccess);
    ASSERT_TRUE(std::ranges::equal(want, memory.As<std::byte>())) << trial;
  }
}

TEST(GpuTest, ThreadsOfABlockWorkTogether) {
  XL_ASSERT_OK_AND_ASSIGN(const auto gpu, Gpu::Open(0));
  XL_ASSERT_OK_AND_ASSIGN(void* kernel, gpu->Function(R"(
    extern "C" __global__ void __launch_bounds__(96) sum(int* out, char factor) {
      __shared__ int partial[3];
      int value = threadIdx.x * factor + blockIdx.x;
      for (int mask = 16; mask > 0; mask /= 2) value += __shfl_xor_sync(~0u, value, mask);
      partial[threadIdx.x / 32] = value;
      __syncthreads();
      if (threadIdx.x == 0) out[blockIdx.x] = partial[0] + partial[1] + partial[2];
    })",
                                                      "sum"));
  XL_ASSERT_OK_AND_ASSIGN(const Handle stream, gpu->CreateStream());
  XL_ASSERT_OK_AND_ASSIGN(const Buffer sums, gpu->AllocatePinned(2 * sizeof(int)));
  const Gpu::Scope scope(*gpu);
  XL_ASSERT_OK(
      gpu->LaunchWith(kernel, {{2, 1, 1}, {96, 1, 1}}, stream.get(), sums.data(), char{2}));
  ASSERT_EQ(gpu->driver().cuStreamSynchronize(stream.get()), Driver::kSuccess);
  EXPECT_EQ(sums.As<int>()[0], 95 * 96);
  EXPECT_EQ(sums.As<int>()[1], 96 * 96);
}

TEST(GpuTest, ErrorsSayWhatWasNeeded) {
  XL_ASSERT_OK_AND_ASSIGN(const auto gpu, Gpu::Open(0));
  const absl::Status shortage = gpu->Allocate(int64_t{1} << 42).status();
  EXPECT_TRUE(absl::IsResourceExhausted(shortage));
  EXPECT_TRUE(FailsWith(shortage, {"4398046511104 bytes", "free"}));
  EXPECT_TRUE(FailsWith(gpu->Function("int x = nonsense;", "f").status(), {"nonsense"}));
}

}  // namespace
}  // namespace xla_like::gpu
