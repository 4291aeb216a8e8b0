#include "xla_like/backends/cpu/collectives/shm/shared_heap.h"

#include <sys/stat.h>

#include <algorithm>
#include <random>

#include "xla_like/core/test_support.h"

namespace xla_like::shm {
namespace {

struct stat StatusOf(const SharedHeap& heap) {
  struct stat file = {};
  fstat(heap.file().get(), &file);
  return file;
}

TEST(SharedHeap, BuffersAreZeroedAndDistinctAndFreeingReturnsTheMemory) {
  XL_ASSERT_OK_AND_ASSIGN(const auto heap, SharedHeap::Create());
  std::mt19937 random(1);
  std::vector<Buffer> live(8);
  for (int round = 0; round < 200; ++round) {
    const int index = random() % live.size();
    const auto holds = [&](int value) {
      const std::span<uint64_t> words = live[index].As<uint64_t>();
      return std::count(words.begin(), words.end(), value) == words.size();
    };
    ASSERT_TRUE(holds(index + 1));
    XL_ASSERT_OK_AND_ASSIGN(live[index], heap->Allocate(random() % (1 << random() % 23)));
    ASSERT_TRUE(holds(0));
    std::ranges::fill(live[index].As<uint64_t>(), index + 1);
  }
  live.clear();
  EXPECT_EQ(StatusOf(*heap).st_blocks, 0);
  EXPECT_LT(StatusOf(*heap).st_size, 32 << 20) << "offsets are not reused";
}

TEST(SharedHeap, FindsOnlyViewsWithinOneAllocation) {
  XL_ASSERT_OK_AND_ASSIGN(const auto heap, SharedHeap::Create());
  XL_ASSERT_OK_AND_ASSIGN(const Buffer buffer, heap->Allocate(PageBytes()));
  EXPECT_EQ(heap->OffsetOf(buffer.view(8, 8)), 8);
  EXPECT_EQ(heap->OffsetOf(buffer.view(8, PageBytes())), std::nullopt);
  EXPECT_EQ(heap->OffsetOf({&buffer, sizeof(buffer)}), std::nullopt);
}

TEST(SharedHeap, DetachingKeepsTheContentsAndShutsOutOnlyThoseWhoWriteToTheView) {
  XL_ASSERT_OK_AND_ASSIGN(const auto heap, SharedHeap::Create());
  const int64_t page = PageBytes();
  XL_ASSERT_OK_AND_ASSIGN(const Buffer buffer, heap->Allocate(4 * page));
  XL_ASSERT_OK_AND_ASSIGN(const Mapping peer, MapShared(heap->file(), 0, 4 * page));
  const std::span<uint8_t> own = buffer.As<uint8_t>();
  std::ranges::fill(own, 1);
  ASSERT_TRUE(heap->Detach(buffer.view(page + 8, 8)));
  EXPECT_EQ(heap->OffsetOf(buffer.view(0, 8)), std::nullopt);
  own[page] = 2;
  ASSERT_TRUE(heap->Detach(buffer.view(page - 1, page + 2)));
  std::fill_n(peer.get(), 4 * page, std::byte{3});
  EXPECT_EQ((std::array{own[0], own[page], own[3 * page - 1], own[3 * page]}),
            (std::array<uint8_t, 4>{1, 2, 1, 3}));
}

TEST(SharedHeap, RefusesMoreThanTheMachineHas) {
  XL_ASSERT_OK_AND_ASSIGN(const auto heap, SharedHeap::Create());
  EXPECT_TRUE(FailsWith(heap->Allocate(int64_t{1} << 60).status(), {"1152921504606846976 bytes"}));
}

}  // namespace
}  // namespace xla_like::shm
