#include "xla_like/core/os/net/interfaces.h"

#include "xla_like/core/test_support.h"

namespace xla_like {
namespace {

TEST(InterfacesTest, FindsLoopbackBothWays) {
  EXPECT_EQ(AddressOfInterface("lo").value(), "127.0.0.1");
  EXPECT_EQ(InterfaceWithAddress("127.0.0.1").value(), "lo");
}

TEST(InterfacesTest, AnErrorListsTheRealOnes) {
  EXPECT_TRUE(FailsWith(AddressOfInterface("none").status(), {"none", "lo (127.0.0.1"}));
  EXPECT_TRUE(FailsWith(InterfaceWithAddress("192.0.2.255").status(), {"lo (127.0.0.1"}));
}

}  // namespace
}  // namespace xla_like
