#include "xla_like/core/folder_store.h"

#include <unistd.h>

#include <atomic>
#include <fstream>
#include <thread>
#include <vector>

#include "xla_like/core/test_support.h"

namespace xla_like {
namespace {

std::string NewPath() {
  static int count = 0;
  return absl::StrCat(testing::TempDir(), "/store ", getpid(), " ", ++count);
}

TEST(FolderStore, KeepsAnyKeyAndValueForOtherStoresOfTheFolder) {
  const std::string folder = NewPath();
  XL_ASSERT_OK_AND_ASSIGN(const auto writer, MakeFolderStore(folder));
  XL_ASSERT_OK_AND_ASSIGN(const auto reader, MakeFolderStore(folder));
  const std::string keys[] = {"", "a", "a/b", "../a", std::string(10'000, 'k')};
  const auto value_of = [](const std::string& key) { return key + std::string("\0\r\n", 3); };
  for (const std::string& key : keys) XL_ASSERT_OK(writer->Set(key, value_of(key)));
  for (const std::string& key : keys) {
    XL_ASSERT_OK_AND_ASSIGN(const std::string value, reader->Get(key, absl::ZeroDuration()));
    EXPECT_EQ(value, value_of(key));
  }
  EXPECT_TRUE(absl::IsDeadlineExceeded(reader->Get("b", absl::Milliseconds(1)).status()));
}

TEST(FolderStore, OneOfSeveralWritersWinsAndAReaderSeesItsWholeValue) {
  XL_ASSERT_OK_AND_ASSIGN(const auto store, MakeFolderStore(NewPath()));
  constexpr int kBytes = 1 << 20;
  std::atomic<char> winner = 0;
  std::vector<std::jthread> writers;
  for (char letter : {'a', 'b', 'c'}) {
    writers.emplace_back([&, letter] {
      const absl::Status status = store->Set("key", std::string(kBytes, letter));
      EXPECT_TRUE(status.ok() ? winner.exchange(letter) == 0 : absl::IsAlreadyExists(status));
    });
  }
  XL_ASSERT_OK_AND_ASSIGN(const std::string value, store->Get("key", absl::InfiniteDuration()));
  writers.clear();
  EXPECT_TRUE(value == std::string(kBytes, winner));
}

TEST(FolderStore, NamesAPathThatCannotBeAFolder) {
  const std::string file = NewPath();
  std::ofstream(file) << "text";
  EXPECT_TRUE(FailsWith(MakeFolderStore(file).status(), {file, "Not a directory"}));
  EXPECT_TRUE(FailsWith(MakeFolderStore(NewPath() + "/a").status(), {"No such file"}));
}

}  // namespace
}  // namespace xla_like
