#include "xla_like/backends/gpu/cuda/disk_cache.h"

#include <filesystem>

#include "xla_like/core/test_support.h"

namespace xla_like::gpu {
namespace {

class DiskCacheTest : public testing::Test {
 protected:
  std::string Get(const std::string& key) {
    return FindOrMake(folder_, key, [&] { return ++made_, std::string("of\0", 3) + key; }).value();
  }

  std::string folder_ =
      testing::TempDir() + "/" + testing::UnitTest::GetInstance()->current_test_info()->name();
  int made_ = 0;
};

TEST_F(DiskCacheTest, MakesEachValueOnce) {
  for (const char* key : {"a", "ab", "a", "ab"}) EXPECT_EQ(Get(key).substr(3), key);
  EXPECT_EQ(made_, 2);
}

TEST_F(DiskCacheTest, ReplacesAFileThatWasCutShort) {
  const std::string value = Get("key");
  for (const auto& file : std::filesystem::directory_iterator(folder_)) {
    std::filesystem::resize_file(file, file.file_size() - 1);
  }
  EXPECT_EQ(Get("key"), value);
  EXPECT_EQ(Get("key"), value);
  EXPECT_EQ(made_, 2);
}

TEST_F(DiskCacheTest, WorksWithoutAFolder) {
  for (const char* folder : {"", "/dev/null/cache"}) {
    folder_ = folder;
    EXPECT_EQ(Get("key").substr(3), "key");
  }
}

}  // namespace
}  // namespace xla_like::gpu
