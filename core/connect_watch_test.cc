#include "xla_like/core/connect_watch.h"

#include "absl/time/clock.h"
#include "xla_like/core/collectives.h"
#include "xla_like/core/test_support.h"

namespace xla_like {
namespace {

class ConnectWatchTest : public testing::Test {
 protected:
  // A watch on 1,000 ranks, of which the first `present` have come.
  ConnectWatch Watch(int present) {
    std::vector<std::string> keys;
    for (int rank = 0; rank < clique_.size(); ++rank) {
      keys.push_back(absl::StrCat(rank));
      if (rank < present) options_.store->Set(keys.back(), "").IgnoreError();
    }
    return {options_, clique_, absl::Minutes(1), keys};
  }

  const CliqueKey clique_ = CliqueKey::FirstDevices(1000);
  CollectivesOptions options_ = {.store = MakeInProcessStore(),
                                 .silence_limit = absl::Milliseconds(100)};
};

TEST_F(ConnectWatchTest, TheSilenceLimitHoldsForAnyNumberOfRanks) {
  EXPECT_TRUE(FailsWith(Watch(1000).Get("never").status(), {"has not answered for 100ms"}));
}

TEST_F(ConnectWatchTest, ARankThatIsOnItsWayMayNotBeLate) {
  ConnectWatch watch = Watch(999);
  watch.ExpectAllAtOnce();
  EXPECT_TRUE(FailsWith(watch.Get("never").status(), {"rank 999 has not answered"}));
}

TEST_F(ConnectWatchTest, AnotherRanksProgressEndsTheSilence) {
  ConnectWatch waiting = Watch(1000), advancing = Watch(1000);
  for (int step = 0; step < 3; ++step) {
    absl::SleepFor(ConnectWatch::kInterval);
    advancing.NoteProgress();
    XL_ASSERT_OK(waiting.Check());
  }
  EXPECT_TRUE(FailsWith(waiting.Get("never").status(), {"has not answered"}));
}

}  // namespace
}  // namespace xla_like
