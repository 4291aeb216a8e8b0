#include "xla_like/backends/cpu/collectives/tcp/gossip.h"

#include <algorithm>
#include <random>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace xla_like::tcp {
namespace {

// Lets the living tell their neighbours, until nobody has anything new.
void Spread(std::vector<Gossip>& ranks, const std::vector<int>& living) {
  for (bool told = true; std::exchange(told, false);) {
    for (int teller : living) {
      for (int listener : std::vector(ranks[teller].neighbours())) {
        if (std::ranges::count(living, listener) == 0) {
          ranks[teller].SetPresence(listener, Liveness::kDead);
          told = true;
        } else if (const std::string news = ranks[teller].Tell(listener, 100); !news.empty()) {
          ranks[listener].Hear(teller, news);
          told = true;
        }
      }
    }
  }
}

TEST(GossipTest, TheLivingHearOfEverythingWhoeverDies) {
  std::mt19937 random(1);
  for (int size = 1; size <= 24; ++size) {
    std::vector<Gossip> ranks;
    std::vector<int> living;
    for (int rank = 0; rank < size; ++rank) {
      ranks.emplace_back(rank, size);
      living.push_back(rank);
    }
    std::vector news(size, std::vector<PeerNews>(size));
    for (int round = 0; !living.empty(); ++round) {
      for (int rank : living) ranks[rank].Post(absl::StrCat(rank, " in round ", round));
      Spread(ranks, living);
      for (int rank : living) {
        ranks[rank].CopyTo(news[rank]);
        for (int peer = 0; peer < size; ++peer) {
          const bool lives = std::ranges::count(living, peer) != 0;
          ASSERT_EQ(news[rank][peer].presence, lives ? Liveness::kAlive : Liveness::kDead);
          ASSERT_EQ(news[rank][peer].bulletin == absl::StrCat(peer, " in round ", round), lives);
        }
      }
      std::ranges::shuffle(living, random);
      living.resize(random() % living.size());
    }
  }
}

TEST(GossipTest, AnOldBulletinReplacesNoNewerOne) {
  Gossip author(0, 2), reader(1, 2);
  author.Post("old");
  const std::string old = author.About(0);
  author.Post("new");
  reader.Hear(0, author.About(0) + old + "a torn record, longer than a header");
  std::vector<PeerNews> news(2);
  reader.CopyTo(news);
  EXPECT_EQ(news[0].bulletin, "new");
}

}  // namespace
}  // namespace xla_like::tcp
