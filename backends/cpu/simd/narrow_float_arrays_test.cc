#include "xla_like/backends/cpu/simd/narrow_float_arrays.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "xla_like/backends/cpu/simd/for_each_target.h"
#include "xla_like/core/narrow_float.h"

namespace xla_like {
namespace {

bool Same(float a, float b) {
  return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}

void CheckWidening(ElementType type) {
  const int count = 1 << BitWidth(type);
  std::vector<uint8_t> codes(count * ByteWidth(type));
  for (int i = 0; i < count; ++i) std::memcpy(&codes[i * ByteWidth(type)], &i, ByteWidth(type));
  std::vector<float> values(count);
  WidenToF32(type, codes.data(), values.data(), count);
  for (int i = 0; i < count; ++i) ASSERT_TRUE(Same(values[i], DecodeNarrowFloat(type, i))) << i;
}

// Ties of every format, and their neighbours.
void CheckNarrowing(ElementType type) {
  std::vector<float> values = {1.5f};
  for (uint32_t high = 0; high < 0x10000; high += high % 4 == 0 ? 3 : 1) {
    for (uint32_t low : {0u, 1u, 0x1000u, 0x8000u}) {
      values.push_back(std::bit_cast<float>(high << 16 | low));
    }
  }
  std::vector<uint8_t> codes(values.size() * ByteWidth(type));
  NarrowFromF32(type, values.data(), codes.data(), values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    uint16_t got = 0;
    std::memcpy(&got, &codes[i * ByteWidth(type)], ByteWidth(type));
    const uint16_t want = EncodeNarrowFloat(type, values[i]);
    if (got == want) continue;
    ASSERT_TRUE(Same(DecodeNarrowFloat(type, got), DecodeNarrowFloat(type, want))) << values[i];
  }
}

TEST(NarrowFloatArraysTest, MatchesTheScalarDefinition) {
  ForEachSimdTarget([] {
    for (const ElementTypeInfo& info : kElementTypes) {
      if (!IsNarrowFloat(info.type)) continue;
      SCOPED_TRACE(info.name);
      CheckWidening(info.type);
      CheckNarrowing(info.type);
    }
  });
}

}  // namespace
}  // namespace xla_like
