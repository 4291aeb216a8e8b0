#include "xla_like/backends/cpu/collectives/available_memory.h"

#include <sys/stat.h>

#include <fstream>

#include "xla_like/core/test_support.h"

namespace xla_like {
namespace {

// A folder that stands for the root of the file system.
class AvailableMemoryTest : public testing::Test {
 protected:
  AvailableMemoryTest() {
    Write("/proc/meminfo", "MemTotal: 900 kB\nMemAvailable:  90 kB\nSwapFree: 10 kB\n");
  }

  void Write(const std::string& name, const char* text) const {
    const std::string path = root_ + name;
    for (size_t end = 1; (end = path.find('/', end + 1)) != std::string::npos;) {
      mkdir(path.substr(0, end).c_str(), 0700);
    }
    std::ofstream(path) << text;
  }

  const std::string root_ =
      testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
};

TEST_F(AvailableMemoryTest, WithoutLimitsItIsTheHosts) {
  Write("/proc/self/cgroup", "0::/\n");
  Write("/sys/fs/cgroup/memory.max", "max\n");
  EXPECT_EQ(AvailableMemory(root_), 100 << 10);
}

TEST_F(AvailableMemoryTest, AnOuterGroupsLimitCountsAndItsCacheDoesNot) {
  Write("/proc/self/cgroup", "0::/job/step\n");
  Write("/sys/fs/cgroup/job/step/memory.max", "9000\n");
  Write("/sys/fs/cgroup/job/memory.max", "5000\n");
  Write("/sys/fs/cgroup/job/memory.current", "4000\n");
  Write("/sys/fs/cgroup/job/memory.stat", "file 999\nactive_file 100\ninactive_file 200\n");
  EXPECT_EQ(AvailableMemory(root_), 1300);
}

TEST_F(AvailableMemoryTest, AContainerSeesItsFirstVersionGroupAtTheTop) {
  Write("/proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n");
  Write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  Write("/sys/fs/cgroup/memory/memory.usage_in_bytes", "3000\n");
  EXPECT_EQ(AvailableMemory(root_), 2000);
}

TEST(CheckMemoryIsAvailable, SaysWhatWasNeeded) {
  XL_EXPECT_OK(CheckMemoryIsAvailable(20 << 20));
  EXPECT_TRUE(FailsWith(CheckMemoryIsAvailable(int64_t{1} << 50), {"1125899906842624 bytes"}));
}

}  // namespace
}  // namespace xla_like
