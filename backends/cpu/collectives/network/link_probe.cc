#include "xla_like/backends/cpu/collectives/network/link_probe.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "xla_like/backends/cpu/collectives/backoff.h"
#include "xla_like/core/status.h"

namespace xla_like::network {
namespace {

using Clock = std::chrono::steady_clock;
using schedules::Axis;

// The median round counts, as a connection is slow at first, and a core may be busy.
constexpr int kRounds = 10;
// A slow link is known well enough sooner.
constexpr int kLeastRounds = 3;
constexpr std::chrono::milliseconds kEnoughTime{50};
constexpr int64_t kSmallBytes = 64;
constexpr int64_t kLargeBytes = 256 << 10;
// A collective also reads, folds and stores its data, which is seldom in the caches.
constexpr double kUsablePart = 0.7;

// One caller's part in measuring a sample. The first member's frames say whether a round is the
// last of its kind.
class Probe {
 public:
  struct Member {
    int peer;
    Link* link;
  };

  Probe(const Sample& sample, std::vector<Member> own, const AddressExchange& exchange)
      : sample_(sample), own_(std::move(own)), exchange_(exchange) {}

  absl::StatusOr<Axis> Measure() const {
    const int64_t bytes = std::min(kLargeBytes, own_.front().link->frame_bytes());
    XL_ASSIGN_OR_RETURN(const double small, SecondsForRound(&Probe::AllToAll, kSmallBytes));
    XL_ASSIGN_OR_RETURN(const double together, SecondsForRound(&Probe::AllToAll, bytes));
    XL_ASSIGN_OR_RETURN(const double alone, SecondsForRound(&Probe::OutAndBack, bytes));
    const auto others = static_cast<double>(sample_.size() - 1);
    const double busy = std::max(together - small, together / 20);
    Axis axis = {.link = schedules::kNetworkLink};
    axis.crowding = busy / std::clamp(alone - 2 * small, busy / (others + 1), busy);
    axis.link.latency = std::max(small - 2 * others * axis.link.frame_seconds, small / 2);
    axis.link.bandwidth = kUsablePart * others * static_cast<double>(bytes) / busy * axis.crowding;
    return axis;
  }

 private:
  using Round = absl::Status (Probe::*)(int64_t bytes, bool& last) const;

  absl::Status AllToAll(int64_t bytes, bool& last) const {
    for (const Member& member : own_) XL_RETURN_IF_ERROR(Send(member, sample_, bytes, last));
    for (const Member& member : own_) XL_RETURN_IF_ERROR(Receive(member, sample_, last));
    return absl::OkStatus();
  }

  absl::Status OutAndBack(int64_t bytes, bool& last) const {
    const std::span<const int> first = std::span(sample_).first(1);
    const auto own_first = std::ranges::find(own_, first[0], &Member::peer);
    if (own_first != own_.end()) XL_RETURN_IF_ERROR(Send(*own_first, sample_, bytes, last));
    for (const Member& member : own_) {
      XL_RETURN_IF_ERROR(Receive(member, first, last));
      XL_RETURN_IF_ERROR(Send(member, first, kSmallBytes, last));
    }
    return own_first == own_.end() ? absl::OkStatus() : Receive(*own_first, sample_, last);
  }

  // A member that starts one round late starts the next early, so they are timed in twos.
  absl::StatusOr<double> SecondsForRound(Round round, int64_t bytes) const {
    std::vector<Clock::time_point> ends = {Clock::now()};
    std::vector<Clock::duration> pairs;
    for (bool last = false; !last;) {
      last = ends.size() >= kRounds ||
             (ends.size() >= kLeastRounds && ends.back() - ends[1] >= kEnoughTime);
      XL_RETURN_IF_ERROR((this->*round)(bytes, last));
      ends.push_back(Clock::now());
      if (ends.size() > 2) pairs.push_back(ends.back() - ends[ends.size() - 3]);
    }
    std::ranges::sort(pairs);
    return std::chrono::duration<double>(pairs[(pairs.size() - 1) / 2]).count() / 2;
  }

  absl::Status Send(const Member& member, std::span<const int> peers, int64_t bytes,
                    bool last) const {
    for (int peer : peers) {
      if (peer == member.peer) continue;
      std::byte* frame = nullptr;
      XL_RETURN_IF_ERROR(Await(*member.link, peer, [&] {
        return (frame = member.link->Reserve(peer, Channel::kMessages)) != nullptr;
      }));
      std::memset(frame, last ? 1 : 0, bytes);
      member.link->Send(peer, Channel::kMessages, bytes);
    }
    // This thread may have to receive them next, on another link.
    if (own_.size() > 1) member.link->Rest();
    return absl::OkStatus();
  }

  absl::Status Receive(const Member& member, std::span<const int> peers, bool& last) const {
    for (int peer : peers) {
      if (peer == member.peer) continue;
      std::span<const std::byte> frame;
      XL_RETURN_IF_ERROR(Await(*member.link, peer, [&] {
        return !(frame = member.link->Peek(peer, Channel::kMessages)).empty();
      }));
      if (peer == sample_.front()) last = frame.front() != std::byte{0};
      member.link->Release(peer, Channel::kMessages);
    }
    return absl::OkStatus();
  }

  template <typename Ready>
  absl::Status Await(Link& link, int peer, Ready ready) const {
    for (Backoff backoff(link.wait_policy()); !ready();) {
      if (backoff.Pause()) continue;
      XL_RETURN_IF_ERROR(link.failure());
      XL_RETURN_IF_ERROR(WithContext(exchange_.watch().Check(), "waiting for ",
                                     exchange_.roster().Describe(peer)));
      const uint32_t ticket = link.TakeSleepTicket();
      if (!ready()) link.Sleep(ticket, absl::ToChronoNanoseconds(ConnectWatch::kInterval));
      link.ReturnSleepTicket();
    }
    exchange_.watch().NoteProgress();
    return absl::OkStatus();
  }

  const Sample& sample_;
  const std::vector<Member> own_;
  const AddressExchange& exchange_;
};

// The first member of sample i publishes entry i of `results`.
absl::Status TakePart(std::span<const Sample> samples, const AddressExchange& exchange,
                      const AddressExchange& results, std::span<const int> own_peers,
                      std::span<const std::unique_ptr<Link>> links) {
  for (int index = 0; index < samples.size(); ++index) {
    const Sample& sample = samples[index];
    std::vector<Probe::Member> own;
    for (size_t i = 0; i < own_peers.size(); ++i) {
      if (std::ranges::count(sample, own_peers[i]) > 0)
        own.push_back({own_peers[i], links[i].get()});
    }
    if (own.empty()) continue;
    XL_ASSIGN_OR_RETURN(const Axis axis, Probe(sample, std::move(own), exchange).Measure());
    for (const auto& link : links) link->Rest();
    if (std::ranges::count(own_peers, sample.front()) == 0) continue;
    XL_RETURN_IF_ERROR(results.Publish(
        index, absl::StrCat(axis.link.latency, " ", axis.link.bandwidth, " ", axis.crowding)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Axis>> FetchAll(const AddressExchange& results, size_t count,
                                           const Link& link) {
  std::vector<Axis> axes(count, {.link = schedules::kNetworkLink});
  for (int i = 0; i < count; ++i) {
    XL_ASSIGN_OR_RETURN(const std::string text, results.Fetch(i, [&] { return link.failure(); }));
    const std::vector<std::string> figures = absl::StrSplit(text, ' ');
    if (figures.size() != 3 || !absl::SimpleAtod(figures[0], &axes[i].link.latency) ||
        !absl::SimpleAtod(figures[1], &axes[i].link.bandwidth) ||
        !absl::SimpleAtod(figures[2], &axes[i].crowding)) {
      return InvalidArgument("the store holds no figures from ", results.roster().Describe(i));
    }
  }
  return axes;
}

}  // namespace

Sample SampleOf(int size) {
  Sample sample = {0, 1, std::max(1, size / 2), size - 1};
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return sample;
}

absl::StatusOr<std::vector<Axis>> MeasureLinks(std::span<const Sample> samples,
                                               const AddressExchange& exchange,
                                               std::span<const int> own_peers,
                                               std::span<const std::unique_ptr<Link>> links) {
  std::vector<int> authors(samples.size());
  for (size_t i = 0; i < samples.size(); ++i) authors[i] = samples[i].front();
  const AddressExchange results = exchange.Beside("measured", authors);
  const absl::Status measured = TakePart(samples, exchange, results, own_peers, links);
  absl::StatusOr<std::vector<Axis>> axes =
      measured.ok() ? FetchAll(results, samples.size(), *links.front()) : measured;
  if (axes.ok()) return axes;
  absl::Status cause = results.GiveUp(axes.status());
  for (const auto& link : links) link->Fail(absl::AbortedError(cause.message()));
  return cause;
}

}  // namespace xla_like::network
