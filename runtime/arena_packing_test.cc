#include "xla_like/runtime/arena_packing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace xla_like::runtime {
namespace {

std::vector<TimedBlock> RandomBlocks(std::mt19937& random, int count, int steps, int max_life) {
  std::vector<TimedBlock> blocks(count);
  for (TimedBlock& block : blocks) {
    block.bytes = random() % (1 << (random() % 14));
    block.alignment = 1 << (random() % 4);
    block.first = random() % steps;
    block.last = block.first + random() % max_life;
  }
  return blocks;
}

void ExpectValid(const std::vector<TimedBlock>& blocks, const std::vector<TimedBlock>& vacancies,
                 const Packing& packing) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    const TimedBlock& a = blocks[i];
    const Packing::Place at = packing.places[i];
    ASSERT_EQ(at.offset % (a.bytes < 64 ? a.alignment : 64), 0);
    if (at.vacancy == Packing::kArena) {
      ASSERT_LE(at.offset + a.bytes, packing.arena_bytes);
    } else {
      const TimedBlock& home = vacancies[at.vacancy];
      ASSERT_TRUE(at.offset + a.bytes <= home.bytes && a.alignment <= home.alignment &&
                  home.first <= a.first && a.last <= home.last);
    }
    for (size_t j = 0; j < i; ++j) {
      const TimedBlock& b = blocks[j];
      if (a.last < b.first || b.last < a.first || a.bytes == 0 || b.bytes == 0) continue;
      const Packing::Place other = packing.places[j];
      ASSERT_TRUE(at.vacancy != other.vacancy || at.offset + a.bytes <= other.offset ||
                  other.offset + b.bytes <= at.offset)
          << "blocks " << i << " and " << j;
    }
  }
}

int64_t LivePeak(const std::vector<TimedBlock>& blocks) {
  std::vector<int64_t> live;
  for (const TimedBlock& block : blocks) {
    live.resize(std::max<size_t>(live.size(), block.last + 1));
    for (int step = block.first; step <= block.last; ++step) {
      live[step] += (block.bytes + 63) / 64 * 64;
    }
  }
  return *std::max_element(live.begin(), live.end());
}

TEST(PackArena, KeepsLiveBlocksApartAndNearTheLowerBound) {
  std::mt19937 random(1);
  for (int count : {1, 2, 5, 20, 20, 100, 100, 400, 2500}) {
    const std::vector<TimedBlock> blocks = RandomBlocks(random, count, count, 30);
    const std::vector<TimedBlock> vacancies = RandomBlocks(random, count % 7 + 3, count, count);
    const Packing packing = PackArena(blocks, vacancies);
    ExpectValid(blocks, vacancies, packing);
    EXPECT_LE(packing.arena_bytes, LivePeak(blocks) * 5 / 4) << count;
  }
}

TEST(PackArena, UsesAVacancyOnlyWhenItFits) {
  const std::vector<TimedBlock> vacancies = {
      {.bytes = 1000, .alignment = 4, .first = 2, .last = 5}};
  const auto arena_bytes = [&](TimedBlock block) {
    return PackArena({&block, 1}, vacancies).arena_bytes;
  };
  EXPECT_EQ(arena_bytes({1000, 4, 2, 5}), 0);
  EXPECT_EQ(arena_bytes({1001, 4, 2, 5}), 1001);
  EXPECT_EQ(arena_bytes({1000, 8, 2, 5}), 1000);
  EXPECT_EQ(arena_bytes({1000, 4, 1, 5}), 1000);
  EXPECT_EQ(arena_bytes({1000, 4, 2, 6}), 1000);
}

TEST(PackArena, BlocksOfNearlyOneSizeTakeTurnsWithAVacancy) {
  const TimedBlock blocks[] = {
      {6272, 64, 0, 1}, {6208, 64, 1, 2}, {6400, 64, 2, 3}, {6208, 64, 3, 4}, {6272, 64, 4, 5}};
  const TimedBlock vacancy[] = {{6400, 64, 1, 4}};
  EXPECT_EQ(PackArena(blocks, vacancy).arena_bytes, 6400);
}

}  // namespace
}  // namespace xla_like::runtime
