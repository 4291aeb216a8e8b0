// Makes the conformance suite run on three hosts.

#include "xla_like/tests/conformance/backend_under_test.h"
#include "xla_like/tests/hosts/test_support.h"

namespace xla_like::conformance {
namespace {

// Six ranks are one, two and three to a host, and not in order. Three ranks are on two hosts.
constexpr std::array kHostOfRank = {2, 1, 2, 0, 1, 2};

class ThreeHosts : public testing::Environment {
 public:
  void SetUp() override {
    XL_CREATE_HOSTS_OR_SKIP(hosts_, {.count = 3});
    prepare_every_process = [this](int rank, CollectivesOptions& options) {
      return hosts_->Place(kHostOfRank[rank % kHostOfRank.size()], options);
    };
  }

 private:
  std::unique_ptr<Hosts> hosts_;
};

[[maybe_unused]] const testing::Environment* const kAdded =
    testing::AddGlobalTestEnvironment(new ThreeHosts);

}  // namespace

}  // namespace xla_like::conformance
