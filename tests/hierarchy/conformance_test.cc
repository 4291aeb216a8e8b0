// The conformance suite on three hosts.

#include "xla_like/testing/conformance.h"

#include <array>

#include "xla_like/tests/hosts/test_support.h"

namespace xla_like::test {
namespace {

// Six ranks are one, two and three to a host, and not in order. Three ranks are on two hosts.
constexpr std::array kHostOfRank = {2, 1, 2, 0, 1, 2};

struct ThreeHosts : testing::Environment {
  void SetUp() override { XL_CREATE_HOSTS_OR_SKIP(hosts, {.count = 3}); }

  std::unique_ptr<Hosts> hosts;
};

const auto* const kThreeHosts =
    static_cast<ThreeHosts*>(testing::AddGlobalTestEnvironment(new ThreeHosts));

absl::Status Place(int rank, CollectivesOptions& options) {
  return kThreeHosts->hosts->Place(kHostOfRank[rank % kHostOfRank.size()], options);
}

XL_CONFORMANCE_SUITE(Auto, {.backend = "auto", .prepare_process = Place});

}  // namespace
}  // namespace xla_like::test
