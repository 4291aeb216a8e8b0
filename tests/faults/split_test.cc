// A split in which each caller holds several ranks, and so connects several colors in turn.

#include <future>

#include "absl/time/clock.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/test_support.h"

namespace xla_like::test {
namespace {

constexpr absl::Duration kSilenceLimit = absl::Milliseconds(50);

// Device 0 takes long to connect, and device 3 waits until it has.
class SlowCollectives : public Collectives {
 public:
  explicit SlowCollectives(absl::Duration delay)
      : Collectives({.silence_limit = kSilenceLimit}), delay_(delay) {}

  void EndDelay() { options().store->Set("go on", "").IgnoreError(); }

 private:
  absl::StatusOr<Communicators> Connect(const CliqueKey& clique, std::span<const RankId> ranks,
                                        const std::string& /*id*/, ConnectWatch& watch) override {
    const DeviceId device = clique.devices()[ranks[0].value()];
    if (device == DeviceId(0)) {
      options().store->Get("go on", delay_).IgnoreError();
      EndDelay();
    }
    if (device == DeviceId(3)) XL_RETURN_IF_ERROR(watch.Get("go on").status());
    return Communicators(ranks.size());
  }

  const absl::Duration delay_;
};

// One caller holds ranks 0 and 1, of colors 0 and 1. Returns the fate of the other, whose rank 2
// has `color` and whose rank 3 is the first of color 1.
absl::Status SplitBesideASlowCaller(int color, absl::Duration delay) {
  XL_ASSIGN_OR_RETURN(const auto threads, CreateCollectives("threads", {}));
  XL_ASSIGN_OR_RETURN(const Communicators all, threads->CreateLocalCommunicators(4));
  const Collectives::SplitRequest first[] = {{all[0].get(), 0, 0}, {all[1].get(), 1, 1}};
  const Collectives::SplitRequest second[] = {{all[2].get(), color, 1}, {all[3].get(), 1, 0}};
  SlowCollectives slow(delay);
  auto other = std::async(std::launch::async, [&] { return slow.SplitCommunicators(first); });
  absl::Status status = slow.SplitCommunicators(second).status();
  slow.EndDelay();
  XL_EXPECT_OK(other.get().status());
  return status;
}

TEST(SplitTest, ARankThatIsBusyWithAnotherColorIsNotBlamed) {
  XL_EXPECT_OK(SplitBesideASlowCaller(-1, kSilenceLimit + 4 * ConnectWatch::kInterval));
}

TEST(SplitTest, ARankThatComesFromTheSameColorMayNotBeLate) {
  EXPECT_TRUE(FailsWith(SplitBesideASlowCaller(0, absl::Minutes(1)), {"has not answered"}));
}

}  // namespace
}  // namespace xla_like::test
