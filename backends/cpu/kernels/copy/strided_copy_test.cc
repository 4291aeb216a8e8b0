#include "xla_like/backends/cpu/kernels/copy/strided_copy.h"

#include <algorithm>
#include <cstring>

#include "xla_like/backends/cpu/kernels/test_support.h"
#include "xla_like/backends/cpu/simd/for_each_target.h"

namespace xla_like::kernels {
namespace {

struct Layout {
  Dims strides;
  int64_t first = 0;
  int64_t bytes = 0;
};

// The dimensions in any order, some spread out or reversed; for a source, some repeated.
Layout RandomLayout(const Dims& dims, int64_t width, bool is_source, std::mt19937& random) {
  Dims order = IotaDims(static_cast<int64_t>(dims.size()));
  if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
  Layout layout = {Dims(dims.size(), 0), 0, width};
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    const int kind = static_cast<int>(random() % 8);
    if (kind == 0 && is_source) continue;
    const int64_t stride = layout.bytes * (kind == 1 ? 2 : kind == 3 ? 3 : 1);
    layout.strides[*axis] = kind == 2 ? -stride : stride;
    layout.first += kind == 2 ? stride * (dims[*axis] - 1) : 0;
    layout.bytes += stride * (dims[*axis] - 1);
  }
  return layout;
}

void CheckCopy(const Dims& dims, int64_t width, Workers* workers, std::mt19937& random) {
  const Layout from = RandomLayout(dims, width, true, random);
  const Layout to = RandomLayout(dims, width, false, random);
  std::vector<std::byte> source(from.bytes), got(to.bytes), want(to.bytes);
  std::byte* bytes = source.data();
  for (uint32_t i = 0; i < from.bytes; ++i)
    bytes[i] = static_cast<std::byte>(i * 2654435761u >> 24);
  Dims index(dims.size(), 0);
  do {
    int64_t read = from.first, written = to.first;
    for (size_t i = 0; i < dims.size(); ++i) {
      read += index[i] * from.strides[i];
      written += index[i] * to.strides[i];
    }
    std::memcpy(&want[written], &source[read], width);
  } while (NextIndex(index, dims));
  StridedCopy(width, dims, from.strides, to.strides)
      .Run(&source[from.first], &got[to.first], workers);
  ASSERT_TRUE(got == want) << DimsToString(dims) << " of " << width << " bytes, from "
                           << DimsToString(from.strides) << " to " << DimsToString(to.strides);
}

TEST(StridedCopyTest, MatchesCopyingOneElementAtATime) {
  ForEachSimdTarget([] {
    std::mt19937 random(1);
    for (int trial = 0; trial < 500; ++trial) {
      Dims dims(random() % 4);
      for (int64_t& size : dims)
        size = Dims{1, 2, 5, 16, 19, 70}[random() % (dims.size() > 2 ? 4 : 6)];
      CheckCopy(dims, 1 << random() % 5, nullptr, random);
    }
  });
}

TEST(StridedCopyTest, ShortRowsShareVectors) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    Dims dims = {Dims{64, 77, 1100}[random() % 3], static_cast<int64_t>(random() % 7 + 1)};
    std::shuffle(dims.begin(), dims.end(), random);
    CheckCopy(dims, 4 << random() % 2, nullptr, random);
  }
}

TEST(StridedCopyTest, ThreadsShareALargeCopy) {
  Workers workers(3);
  std::mt19937 random(2);
  for (int trial = 0; trial < 3; ++trial) CheckCopy({3, 250, 90}, 16, &workers, random);
}

}  // namespace
}  // namespace xla_like::kernels
