#include <semaphore.h>

#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>

#include "xla_like/backends/cpu/collectives/flight/flight_recorder.h"
#include "xla_like/tests/faults/scenario.h"

namespace xla_like::test {
namespace {

using enum ElementType;

// Well past the time in which a deadlock is found.
constexpr absl::Duration kLong = absl::Seconds(2);
// More than any backend buffers.
constexpr int64_t kMuch = 64 << 20;

// A rank's communicators, and something to move.
class Player {
 public:
  Player(Rank& rank, Stage& stage) : rank_(rank), stage_(stage) {}

  Rank& rank() const { return rank_; }
  int index() const { return rank_.index; }
  int next() const { return (index() + 1) % kRanks; }
  int previous() const { return (index() + kRanks - 1) % kRanks; }

  // All ranks in reverse, and each rank with the next. Then the clock starts.
  absl::Status Connect() {
    XL_RETURN_IF_ERROR(Join({2, 1, 0}, reversed_));
    for (int first = 0; first < kRanks; ++first) {
      XL_RETURN_IF_ERROR(Join({first, (first + 1) % kRanks}, pairs_[first]));
    }
    stage_.Gather(kRanks);
    stage_.Strike();
    return absl::OkStatus();
  }

  Communicator& all() const { return *rank_.communicator; }
  Communicator& reversed() const { return *reversed_; }
  Communicator& pair(int first) const { return *pairs_[first]; }

  Future Sum(Communicator& communicator, const char* name) {
    const Label label(name, "model.py:7");
    const BufferView view(&sums_.at(communicator.clique().devices()[0].value()), 4);
    return communicator.AllReduce(view, view, kS32, {}, {.label = &label});
  }
  Future Send(int peer, int64_t bytes) {
    return all().Send({message_.get(), bytes}, kU8, RankId(peer));
  }
  Future Recv(int peer, const Label* label = nullptr) {
    return all().Recv({&received_, 1}, kU8, RankId(peer), {.label = label});
  }

 private:
  absl::Status Join(const std::vector<int>& members, std::unique_ptr<Communicator>& joined) {
    const CliqueKey clique(std::vector<DeviceId>(members.begin(), members.end()));
    const std::optional<RankId> own = clique.RankOf(DeviceId(index()));
    if (!own.has_value()) return absl::OkStatus();
    XL_ASSIGN_OR_RETURN(Communicators made,
                        rank_.collectives.CreateCommunicators(clique, std::array{*own}));
    joined = std::move(made[0]);
    return absl::OkStatus();
  }

  Rank& rank_;
  Stage& stage_;
  std::array<int32_t, kRanks> sums_ = {};
  const std::shared_ptr<void> message_{std::calloc(kMuch, 1), std::free};
  uint8_t received_ = 0;
  std::unique_ptr<Communicator> reversed_;
  std::array<std::unique_ptr<Communicator>, kRanks> pairs_;
};

Future InAnotherClique(Player& player) {
  return player.index() == kCulprit ? player.Sum(player.reversed(), "second")
                                    : player.Sum(player.all(), "first");
}

absl::Status AnotherCliquePolled(Player& player) {
  const Future future = InAnotherClique(player);
  while (!future.IsReady()) absl::SleepFor(absl::Milliseconds(10));
  return future.Await();
}

absl::Status ReceiveAgainstACollective(Player& player) {
  return (player.index() == kCulprit ? player.Recv(0) : player.Sum(player.all(), "first")).Await();
}

absl::Status Chain(Player& player) {
  if (player.index() == 0) absl::SleepFor(kLong);
  if (player.index() > 0)
    XL_RETURN_IF_ERROR(player.Sum(player.pair(player.previous()), "a").Await());
  if (player.index() < 2) XL_RETURN_IF_ERROR(player.Sum(player.pair(player.index()), "a").Await());
  return player.Sum(player.all(), "b").Await();
}

absl::Status ReceivesPostedEarly(Player& player) {
  const Future received = player.Recv(player.previous());
  absl::SleepFor(kLong);
  XL_RETURN_IF_ERROR(player.Send(player.next(), 1).Await());
  return received.Await();
}

absl::Status Listeners(Player& player) {
  absl::Status received;
  std::thread listener([&] { received = player.Recv(player.previous()).Await(); });
  absl::SleepFor(kLong);
  const absl::Status sent = player.Send(player.next(), 1).Await();
  listener.join();
  return sent.ok() ? received : sent;
}

// The sender has issued nothing, and is older than the connects.
absl::Status OldThreadsSend(Player& player) {
  std::promise<void> start;
  const std::jthread sender([&, started = start.get_future()] {
    started.wait();
    absl::SleepFor(kLong);
    player.Send(player.next(), 1).Await().IgnoreError();
  });
  absl::Status status = player.Connect();
  status.Update(
      AwaitAll(std::array{player.Send(player.next(), 1), player.Recv(player.previous())}));
  start.set_value();
  XL_RETURN_IF_ERROR(status);
  const Label label("recv.1");
  return player.Recv(player.previous(), &label).Await();
}

absl::Status AllReceiveBesideAnIdleThread(Player& player) {
  std::promise<void> end;
  const std::jthread idle([ended = end.get_future()] { ended.wait(); });
  absl::Status status = player.Recv(player.previous()).Await();
  end.set_value();
  return status;
}

absl::Status AThreadForEachClique(Player& player) {
  absl::Status second;
  std::thread other([&] {
    if (player.index() != kCulprit) absl::SleepFor(kLong);
    second = player.Sum(player.reversed(), "second").Await();
  });
  if (player.index() == kCulprit) absl::SleepFor(kLong);
  const absl::Status first = player.Sum(player.all(), "first").Await();
  other.join();
  return first.ok() ? second : first;
}

// Ranks 1 and 2 wait for each other, until rank 0's message makes rank 1 send.
absl::Status ACallbackSends(Player& player) {
  if (player.index() == 0) {
    absl::SleepFor(kLong);
    return player.Send(1, 1).Await();
  }
  if (player.index() == 2) {
    XL_RETURN_IF_ERROR(player.Recv(1).Await());
    return player.Send(1, 1).Await();
  }
  player.Recv(0).OnReady([&](const absl::Status&) { (void)player.Send(2, 1); });
  return player.Recv(2).Await();
}

// Each rank receives from the previous one, which sends on another thread once `wait` has returned.
absl::Status SendAfter(Player& player, const std::function<void()>& wait) {
  XL_RETURN_IF_ERROR(
      AwaitAll(std::array{player.Send(player.next(), 1), player.Recv(player.previous())}));
  const std::jthread sender([&] {
    wait();
    player.Send(player.next(), 1).Await().IgnoreError();
  });
  return player.Recv(player.previous()).Await();
}

absl::Status NewThreadsSend(Player& player) {
  return SendAfter(player, [] { absl::SleepFor(kLong); });
}

absl::Status ASignalWakesTheSender(Player& player) {
  static sem_t rung;
  sem_init(&rung, 0, 0);
  std::signal(SIGALRM, [](int) { sem_post(&rung); });
  alarm(absl::ToInt64Seconds(kLong));
  return SendAfter(player, [] { TEMP_FAILURE_RETRY(sem_wait(&rung)); });
}

// Ranks 1 and 2 wait for each other. A second device beside rank 1 waits for one beside rank 0,
// and then its thread sends for rank 1.
absl::Status AnotherDevicesThreadSends(Player& player) {
  if (player.index() == 2) {
    XL_RETURN_IF_ERROR(AwaitAll(std::array{player.Send(1, 1), player.Recv(1)}));
    XL_RETURN_IF_ERROR(player.Recv(1).Await());
    return player.Send(1, 1).Await();
  }
  XL_ASSIGN_OR_RETURN(const Communicators second, player.rank().collectives.CreateCommunicators(
                                                      CliqueKey({DeviceId(10), DeviceId(11)}),
                                                      std::array{RankId(player.index())}));
  if (player.index() == 0) {
    absl::SleepFor(kLong);
    return second[0]->Barrier().Await();
  }
  XL_RETURN_IF_ERROR(AwaitAll(std::array{player.Send(2, 1), player.Recv(2)}));
  const std::jthread sender([&] {
    if (second[0]->Barrier().Await().ok()) player.Send(2, 1).Await().IgnoreError();
  });
  return player.Recv(2).Await();
}

Scenario Play(const char* name, std::vector<std::string> error,
              const std::function<absl::Status(Player&)>& play,
              Scenario::Needs needs = Scenario::kNothing) {
  const bool deadlocks = !error.empty();
  return {.name = name,
          .needs = needs,
          .limit = absl::Seconds(deadlocks ? 1 : 0),
          .error = std::move(error),
          .checks_culprit = true,
          .body = [=](Rank& rank, Stage& stage) {
            if (deadlocks) ExcuseSanitizersThread();
            Player player(rank, stage);
            XL_RETURN_IF_ERROR(player.Connect());
            absl::Status status = play(player);
            stage.Notice(rank.index);
            return status;
          }};
}

}  // namespace

void ExcuseSanitizersThread() {
#ifdef __SANITIZE_THREAD__
  FlightRecorder::ExpectNoNewIssuers();
#endif
}

std::vector<Scenario> Orders() {
  const std::vector<std::string> both_cliques = {
      "issued all-reduce #0 (sum of 1 s32) at first [model.py:7] on clique {0,1,2} and waits for "
      "rank 1",
      "rank 1 issued all-reduce #0 (sum of 1 s32) at second [model.py:7] on clique {2,1,0}"};
  return {
      Play("order: two cliques", both_cliques,
           [](Player& p) { return InAnotherClique(p).Await(); }),
      Play("order: two cliques, polled", both_cliques, AnotherCliquePolled),
      Play("order: a ring of pairs", {"clique {0,1}", "clique {1,2}", "clique {2,0}"},
           [](Player& p) { return p.Sum(p.pair(p.index()), "own").Await(); }),
      Play("order: a receive against a collective", {"at first", "recv #0 (1 u8) from rank 0"},
           ReceiveAgainstACollective),
      Play("order: all receive first", {"rank 0 issued recv #0", "rank 2 issued recv #0"},
           [](Player& p) { return p.Recv(p.previous()).Await(); }),
      Play("order: all send much first", {"rank 0 issued send #0", "rank 2 issued send #0"},
           [](Player& p) { return p.Send(p.next(), kMuch).Await(); }),
      Play("order: beside an idle thread", {"rank 0 issued recv #0", "rank 2 issued recv #0"},
           AllReceiveBesideAnIdleThread),
      Play("valid: a chain behind a late rank", {}, Chain),
      Play("valid: receives posted early", {}, ReceivesPostedEarly),
      Play("valid: listeners", {}, Listeners),
      Play("valid: new threads send", {}, NewThreadsSend),
      {.name = "valid: old threads send",
       .checks_culprit = true,
       .body =
           [](Rank& rank, Stage& stage) {
             Player player(rank, stage);
             return OldThreadsSend(player);
           }},
      Play("valid: a thread for each clique", {}, AThreadForEachClique),
      Play("valid: a callback sends", {}, ACallbackSends),
      Play("valid: a signal wakes the sender", {}, ASignalWakesTheSender, Scenario::kProcesses),
      Play("valid: another device's thread sends", {}, AnotherDevicesThreadSends),
  };
}

}  // namespace xla_like::test
