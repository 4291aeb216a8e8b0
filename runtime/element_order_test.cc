#include "xla_like/runtime/element_order.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace xla_like::runtime {
namespace {

// Where each element of a strided array is, in row-major order.
std::vector<int32_t> Positions(const Dims& dims, const Dims& strides) {
  std::vector<int32_t> positions(Product(dims));
  for (size_t i = 0; i < positions.size(); ++i) {
    int64_t rest = i;
    for (int d = dims.size() - 1; d >= 0; rest /= dims[d--]) {
      positions[i] += rest % dims[d] * strides[d];
    }
  }
  return positions;
}

std::vector<int32_t> InBlocks(const std::vector<int32_t>& values, int64_t outer, int64_t count) {
  const int64_t inner = values.size() / outer / count;
  std::vector<int32_t> result;
  for (int32_t i : Positions({count, outer, inner}, {inner, count * inner, 1})) {
    result.push_back(values[i]);
  }
  return result;
}

TEST(ElementOrder, BlocksOfATransposedAndReshapedArrayMatchIndexing) {
  std::mt19937 random(2);
  int expressed = 0;
  for (int trial = 0; trial < 500; ++trial) {
    Dims stored(1 + random() % 4), permutation = IotaDims(stored.size());
    for (int64_t& size : stored) size = 1 + random() % 6;
    std::shuffle(permutation.begin(), permutation.end(), random);
    const Dims dims = SelectDims(stored, permutation);
    const Dims strides = SelectDims(RowMajorStrides(stored), permutation);
    const int64_t total = Product(dims);
    const int64_t outer = std::gcd(total, 1 + random() % 12);
    const int64_t count = std::gcd(total / outer, 1 + random() % 6);

    const std::optional<ElementOrder> blocks =
        ElementOrder(ElementType::kS32, dims, strides)
            .Blocks(Shape(ElementType::kS32, {outer, total / outer}), 1, count);
    const std::optional<BufferView> pattern = blocks ? blocks->ToPattern() : std::nullopt;
    if (!pattern) continue;
    ++expressed;
    const std::vector<int32_t> memory = Positions({total}, {1});
    std::vector<int32_t> read(total);
    ASSERT_EQ(pattern->bytes(), 4 * total);
    pattern->At(memory.data(), MemoryKind::kPlain).Read(0, 4 * total, read.data());
    ASSERT_EQ(read, InBlocks(Positions(dims, strides), outer, count)) << "trial " << trial;
  }
  EXPECT_GT(expressed, 400);
}

TEST(ElementOrder, AnEmptyArrayIsAnEmptyPattern) {
  const Shape shape(ElementType::kF32, {3, 0, 4});
  const std::optional<ElementOrder> blocks = ElementOrder::Dense(shape).Blocks(shape, 2, 2);
  EXPECT_TRUE(blocks && blocks->ToPattern().value_or(BufferView(nullptr, 1)).bytes() == 0);
}

}  // namespace
}  // namespace xla_like::runtime
