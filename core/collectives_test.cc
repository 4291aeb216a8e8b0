#include "xla_like/core/collectives.h"

#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/test_support.h"

namespace xla_like {
namespace {

// Records the ids that it is asked to connect under.
class RecordingCollectives : public Collectives {
 public:
  explicit RecordingCollectives(CollectivesOptions options = {})
      : Collectives(std::move(options)) {}
  std::vector<std::string> ids;

 private:
  absl::StatusOr<Communicators> Connect(const CliqueKey&, std::span<const RankId> ranks,
                                        const std::string& id, ConnectWatch&) override {
    ids.push_back(id);
    return Communicators(ranks.size());
  }
};

TEST(Collectives, RequestsMeetByCountOrByCliqueId) {
  RecordingCollectives collectives;
  const auto request = [&](int rank, std::optional<CliqueId> id = std::nullopt) {
    XL_EXPECT_OK(collectives
                     .CreateCommunicators(CliqueKey::FirstDevices(2), std::array{RankId(rank)},
                                          std::move(id))
                     .status());
    return collectives.ids.back();
  };
  const std::string first = request(0), second = request(0);
  EXPECT_NE(first, second);
  EXPECT_EQ(request(1), first);
  EXPECT_EQ(request(1), second);
  XL_ASSERT_OK_AND_ASSIGN(const CliqueId id, collectives.CreateUniqueCliqueId());
  XL_ASSERT_OK_AND_ASSIGN(const CliqueId other, collectives.CreateUniqueCliqueId());
  const std::string under_id = request(0, id);
  EXPECT_EQ(request(1, id), under_id);
  EXPECT_NE(request(0, other), under_id);
  EXPECT_TRUE(FailsWith(
      collectives.CreateCommunicators(CliqueKey::FirstDevices(2), std::array{RankId(0)}, id)
          .status(),
      {"twice"}));
}

TEST(Collectives, ASecondBackendCanUseTheSameStore) {
  RecordingCollectives first;
  RecordingCollectives second(first.options());
  XL_EXPECT_OK(first.CreateLocalCommunicators(2).status());
  XL_EXPECT_OK(second.CreateLocalCommunicators(2).status());
  EXPECT_NE(first.ids, second.ids);
}

TEST(Collectives, RefusesBadCliquesAndRanks) {
  RecordingCollectives collectives;
  const auto create = [&](const CliqueKey& clique, const std::vector<RankId>& ranks) {
    return collectives.CreateCommunicators(clique, ranks).status();
  };
  const CliqueKey pair = CliqueKey::FirstDevices(2);
  EXPECT_TRUE(
      FailsWith(create(CliqueKey({DeviceId(4), DeviceId(4)}), {RankId(0)}), {"{4,4}", "twice"}));
  EXPECT_TRUE(FailsWith(create(pair, {RankId(2)}), {"no rank 2"}));
  EXPECT_TRUE(FailsWith(create(pair, {RankId(1), RankId(1)}), {"twice"}));
  EXPECT_TRUE(FailsWith(collectives.CreateLocalCommunicators(0).status(), {"no rank"}));
}

TEST(Collectives, RunsDestroyCallbacksLatestFirst) {
  std::string order;
  {
    RecordingCollectives collectives;
    collectives.AddOnDestroyCallback([&] { order += "a"; });
    collectives.AddOnDestroyCallback([&] { order += "b"; });
    EXPECT_EQ(order, "");
  }
  EXPECT_EQ(order, "ba");
}

TEST(CollectivesRegistry, CreatesByNameAndListsTheKnownOnes) {
  const auto factory = [](const CollectivesOptions&) {
    return std::make_unique<RecordingCollectives>();
  };
  XL_EXPECT_OK(RegisterCollectives("mine", factory));
  EXPECT_TRUE(absl::IsAlreadyExists(RegisterCollectives("mine", factory)));
  XL_EXPECT_OK(CreateCollectives("mine").status());
  EXPECT_TRUE(FailsWith(CreateCollectives("yours").status(), {"'yours'", "mine"}));
}

TEST(InProcessStore, SetsOnceAndTimesOut) {
  const std::shared_ptr<KeyValueStore> store = MakeInProcessStore();
  EXPECT_TRUE(absl::IsDeadlineExceeded(store->Get("key", absl::Milliseconds(1)).status()));
  XL_EXPECT_OK(store->Set("key", "value"));
  EXPECT_TRUE(absl::IsAlreadyExists(store->Set("key", "other")));
  EXPECT_EQ(store->Get("key", absl::InfiniteDuration()).value_or(""), "value");
}

}  // namespace
}  // namespace xla_like
