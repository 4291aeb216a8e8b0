#include "xla_like/core/buffer_view.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <vector>

namespace xla_like {
namespace {

using Axes = std::vector<BufferView::Axis>;

// The offset of each byte of the sequence.
std::vector<int64_t> Offsets(int64_t run_bytes, const Axes& axes) {
  std::vector<int64_t> offsets(run_bytes);
  std::iota(offsets.begin(), offsets.end(), 0);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const std::vector<int64_t> inner = std::exchange(offsets, {});
    for (int64_t i = 0; i < axis->count; ++i) {
      for (int64_t offset : inner) offsets.push_back(i * axis->stride + offset);
    }
  }
  return offsets;
}

struct RandomArray {
  explicit RandomArray(std::mt19937& random) {
    const int64_t run_bytes = random() % 3 == 0 ? 1 + random() % 300 : 1 << random() % 6;
    Axes axes(random() % 4);
    int64_t stride = run_bytes;
    for (BufferView::Axis& axis : axes) {
      axis = {1 + static_cast<int64_t>(random() % 4), stride + static_cast<int64_t>(random() % 2)};
      stride = axis.count * axis.stride;
    }
    std::shuffle(axes.begin(), axes.end(), random);
    memory.resize(stride);
    for (uint8_t& byte : memory) byte = random();
    offsets = Offsets(run_bytes, axes);
    view = BufferView::Strided(memory.data(), run_bytes, axes).value_or(BufferView());
  }

  std::vector<uint8_t> memory;
  std::vector<int64_t> offsets;
  BufferView view;
};

TEST(BufferView, CopiesBetweenRandomViewsAsAModelDoes) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const RandomArray from(random);
    RandomArray to(random);
    ASSERT_EQ(from.view.bytes(), from.offsets.size());
    ASSERT_EQ(from.view.extent(), from.offsets.back() + 1);
    const int64_t source = random() % from.view.bytes(), target = random() % to.view.bytes();
    const int64_t bytes = std::min(from.view.bytes() - source, to.view.bytes() - target);
    std::vector<uint8_t> want = to.memory;
    for (int64_t i = 0; i < bytes; ++i)
      want[to.offsets[target + i]] = from.memory[from.offsets[source + i]];
    CopyBytes(from.view, source, to.view, target, bytes);
    ASSERT_EQ(to.memory, want) << trial;
    for (int64_t offset : to.offsets) want[offset] = 0;
    to.view.Zero();
    ASSERT_EQ(to.memory, want) << trial;
  }
}

TEST(BufferView, MergesAdjoiningAxesAndRefusesTooMany) {
  const auto merged = BufferView::Strided(nullptr, 4, Axes{{2, 48}, {1, 7}, {3, 16}, {4, 4}});
  EXPECT_TRUE(merged.has_value() && merged->contiguous() && merged->bytes() == 96);
  EXPECT_FALSE(BufferView::Strided(nullptr, 1, Axes{{2, 1}, {2, 2}, {2, 4}, {2, 8}, {2, 16}}));
}

}  // namespace
}  // namespace xla_like
