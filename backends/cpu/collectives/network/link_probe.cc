#include "xla_like/backends/cpu/collectives/network/link_probe.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "xla_like/backends/cpu/collectives/backoff.h"
#include "xla_like/core/schedules/problem.h"
#include "xla_like/core/status.h"

namespace xla_like::network {
namespace {

using Clock = std::chrono::steady_clock;
using schedules::LinkCost;

// The best of several tries counts, as a connection is slow at first, and a core may be busy.
constexpr int kPings = 5;
constexpr int kBursts = 4;
// A slow link is known well enough sooner.
constexpr double kEnoughSeconds = 0.05;
constexpr int64_t kPingBytes = 64;

// Every byte of a frame is one of these.
enum class Word : uint8_t { kMoreFollows, kAnswer, kStop };

// One end of a route.
class Probe {
 public:
  Probe(Link& link, int peer, ConnectWatch& watch) : link_(link), peer_(peer), watch_(watch) {}

  absl::StatusOr<LinkCost> Measure() {
    XL_RETURN_IF_ERROR(Fastest(1, 1, kPingBytes).status());  // It may have to connect.
    XL_ASSIGN_OR_RETURN(const double ping, Fastest(kPings, 1, kPingBytes));
    XL_ASSIGN_OR_RETURN(const double burst,
                        Fastest(kBursts, schedules::kFramesInFlight, link_.frame_bytes()));
    XL_RETURN_IF_ERROR(Send(Word::kStop, kPingBytes));
    LinkCost cost = schedules::kNetworkLink;
    cost.latency = ping / 2;
    cost.bandwidth = static_cast<double>(schedules::kFramesInFlight * link_.frame_bytes()) /
                     std::max(burst - ping, burst / 100);
    return cost;
  }

  absl::Status Echo() {
    while (true) {
      XL_ASSIGN_OR_RETURN(const Word word, Receive());
      if (word == Word::kStop) return absl::OkStatus();
      if (word == Word::kAnswer) XL_RETURN_IF_ERROR(Send(Word::kAnswer, kPingBytes));
    }
  }

 private:
  // Seconds from sending `frames` until the answer to the last.
  absl::StatusOr<double> Fastest(int tries, int frames, int64_t bytes) {
    double fastest = std::numeric_limits<double>::infinity();
    for (double spent = 0; tries > 0 && spent < kEnoughSeconds; --tries) {
      const Clock::time_point start = Clock::now();
      for (int i = 1; i <= frames; ++i) {
        XL_RETURN_IF_ERROR(Send(i < frames ? Word::kMoreFollows : Word::kAnswer, bytes));
      }
      XL_RETURN_IF_ERROR(Receive().status());
      const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
      fastest = std::min(fastest, seconds);
      spent += seconds;
    }
    return fastest;
  }

  absl::Status Send(Word word, int64_t bytes) {
    std::byte* frame = nullptr;
    XL_RETURN_IF_ERROR(
        Await([&] { return (frame = link_.Reserve(peer_, Channel::kMessages)) != nullptr; }));
    std::memset(frame, static_cast<int>(word), bytes);
    link_.Send(peer_, Channel::kMessages, bytes);
    return absl::OkStatus();
  }

  absl::StatusOr<Word> Receive() {
    std::span<const std::byte> frame;
    XL_RETURN_IF_ERROR(
        Await([&] { return !(frame = link_.Peek(peer_, Channel::kMessages)).empty(); }));
    const auto word = static_cast<Word>(frame.front());
    link_.Release(peer_, Channel::kMessages);
    return word;
  }

  template <typename Ready>
  absl::Status Await(Ready ready) {
    for (Backoff backoff(link_.wait_policy()); !ready();) {
      if (backoff.Pause()) continue;
      XL_RETURN_IF_ERROR(link_.failure());
      XL_RETURN_IF_ERROR(watch_.Check());
      const uint32_t ticket = link_.TakeSleepTicket();
      if (!ready()) link_.Sleep(ticket, absl::ToChronoNanoseconds(ConnectWatch::kInterval));
      link_.ReturnSleepTicket();
    }
    return absl::OkStatus();
  }

  Link& link_;
  const int peer_;
  ConnectWatch& watch_;
};

class Survey {
 public:
  Survey(std::span<const Route> routes, const AddressExchange& exchange,
         std::span<const int> own_peers, std::span<const std::unique_ptr<Link>> links)
      : routes_(routes),
        roster_(exchange.roster()),
        results_(exchange.Beside("measured", Senders(routes))),
        own_peers_(own_peers),
        links_(links) {}

  absl::StatusOr<std::vector<LinkCost>> Run() const {
    for (int i = 0; i < routes_.size(); ++i) XL_RETURN_IF_ERROR(TakePart(i));
    for (const auto& link : links_) link->Rest();
    std::vector<LinkCost> costs(routes_.size(), schedules::kNetworkLink);
    for (int i = 0; i < routes_.size(); ++i) {
      XL_ASSIGN_OR_RETURN(const std::string text,
                          results_.Fetch(i, [&] { return links_.front()->failure(); }));
      const std::pair<std::string, std::string> figures = absl::StrSplit(text, ' ');
      if (!absl::SimpleAtod(figures.first, &costs[i].latency) ||
          !absl::SimpleAtod(figures.second, &costs[i].bandwidth)) {
        return InvalidArgument("the store holds no figures from ", results_.roster().Describe(i));
      }
    }
    return costs;
  }

  const AddressExchange& results() const { return results_; }

 private:
  static std::vector<int> Senders(std::span<const Route> routes) {
    std::vector<int> senders(routes.size());
    std::ranges::transform(routes, senders.begin(), &Route::from);
    return senders;
  }

  Link* LinkOf(int peer) const {
    const auto found = std::ranges::find(own_peers_, peer);
    return found == own_peers_.end() ? nullptr : links_[found - own_peers_.begin()].get();
  }

  absl::Status TakePart(int index) const {
    const auto [from, to] = routes_[index];
    Link* const sender = LinkOf(from);
    Link* const echoer = LinkOf(to);
    if (sender == nullptr && echoer == nullptr) return absl::OkStatus();
    if (sender == nullptr) {
      return WithContext(Probe(*echoer, from, results_.watch()).Echo(), "waiting for ",
                         roster_.Describe(from));
    }
    // Two ranks of one caller have no network between them.
    const absl::StatusOr<LinkCost> cost = echoer != nullptr
                                              ? schedules::kNetworkLink
                                              : Probe(*sender, to, results_.watch()).Measure();
    XL_RETURN_IF_ERROR(WithContext(cost.status(), "waiting for ", roster_.Describe(to)));
    return results_.Publish(index, absl::StrCat(cost->latency, " ", cost->bandwidth));
  }

  const std::span<const Route> routes_;
  const Roster& roster_;
  const AddressExchange results_;
  const std::span<const int> own_peers_;
  const std::span<const std::unique_ptr<Link>> links_;
};

}  // namespace

absl::StatusOr<std::vector<LinkCost>> MeasureRoutes(std::span<const Route> routes,
                                                    const AddressExchange& exchange,
                                                    std::span<const int> own_peers,
                                                    std::span<const std::unique_ptr<Link>> links) {
  const Survey survey(routes, exchange, own_peers, links);
  absl::StatusOr<std::vector<LinkCost>> costs = survey.Run();
  if (costs.ok()) return costs;
  const absl::Status cause = survey.results().GiveUp(costs.status());
  for (const auto& link : links) link->Fail(absl::AbortedError(cause.message()));
  return cause;
}

}  // namespace xla_like::network
