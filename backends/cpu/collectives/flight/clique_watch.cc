#include "xla_like/backends/cpu/collectives/flight/clique_watch.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "xla_like/backends/cpu/collectives/flight/deadlock.h"
#include "xla_like/backends/cpu/collectives/flight/report.h"
#include "xla_like/backends/cpu/collectives/transport.h"

namespace xla_like::flight {
namespace {

using std::chrono_literals::operator""ms;

constexpr auto kTimeForLastLogs = 250ms;
constexpr size_t kMostNeeds = 8;
constexpr size_t kMostSourceBytes = 160;

// The whole clique reads at most a thousand bulletins a second, unless somebody wants them.
std::chrono::milliseconds BulletinInterval(int num_ranks, bool wanted) {
  const auto usual = 1ms * num_ranks * num_ranks;
  return wanted ? std::min(usual, 1000ms * Slowdown(num_ranks)) : usual;
}

int PeerOfLane(int lane) { return (lane - 1) / 2; }

std::string CliqueText(const CliqueKey& clique) {
  if (clique.size() <= 8) return clique.ToString();
  std::vector<int> devices;
  devices.reserve(clique.size());
  for (DeviceId device : clique.devices()) devices.push_back(device.value());
  return absl::StrCat("{", RangesText(devices), "}");
}

std::string SourceText(const Label& label) {
  const std::string source = label.source();
  if (source.empty()) return "";
  if (source.size() <= kMostSourceBytes) return absl::StrCat(" [", source, "]");
  size_t begin = source.size() - kMostSourceBytes;
  while ((source[begin] & 0xC0) == 0x80) ++begin;  // To the start of a character.
  return absl::StrCat(" [..", source.substr(begin), "]");
}

}  // namespace

CliqueWatch::CliqueWatch(Watched& watched, const CliqueKey& clique, int rank,
                         const CollectivesOptions& options)
    : watched_(watched),
      clique_(clique),
      rank_(rank),
      clique_text_(CliqueText(clique)),
      warn_after_(options.warn_after),
      warn_(options.warn),
      news_(clique.size()),
      bulletins_(clique.size()) {
  // A large clique has enough to do while it starts.
  if (!is_small()) published_.time = Clock::now();
}

bool CliqueWatch::Look(std::span<const void* const> futures, Clock::time_point now) {
  watched_.ShowLife();
  advice_.blames.clear();
  if (!watched_.Observe(futures, news_, observation_)) return false;
  news_[rank_] = {};
  if (failed()) failed_at_ = failed_at_.value_or(now);
  knows_of_failure_ |= failed();
  peer_waits_ = false;
  for (const PeerNews& news : news_) {
    const Headline headline = Headline::Of(news.bulletin);
    peer_waits_ |= headline.waiting != 0 && news.presence == Liveness::kAlive;
    knows_of_failure_ |= headline.knows_of_failure != 0;
  }
  advice_.lost_peer = FindLostPeer();
  return true;
}

absl::Status CliqueWatch::FindLostPeer() const {
  for (int peer = 0; peer < num_ranks(); ++peer) {
    const Liveness presence = news_[peer].presence;
    if (presence != Liveness::kDead && presence != Liveness::kSilent) continue;
    return absl::UnavailableError(
        absl::StrCat(clique_.DescribeRank(peer), " of clique ", clique_.ToString(),
                     presence == Liveness::kDead
                         ? " is gone: its process has ended"
                         : " has stopped answering: it is frozen, or its host is cut off"));
  }
  return absl::OkStatus();
}

bool CliqueWatch::waiting() const {
  return !failed() && std::ranges::any_of(observation_.fronts, [&](const Front& front) {
    return front.waited >= kLongWait * Slowdown(num_ranks());
  });
}

bool CliqueWatch::ExpectsLastLogs(Clock::time_point now) const {
  if (!failed_at_.has_value() || now - *failed_at_ > kTimeForLastLogs) return false;
  for (int peer = 0; peer < num_ranks(); ++peer) {
    if (peer != rank_ && news_[peer].presence == Liveness::kAlive &&
        Headline::Of(news_[peer].bulletin).knows_of_failure == 0) {
      return true;
    }
  }
  return false;
}

absl::Status CliqueWatch::TakeDeadlock() {
  const bool is_new = IsDeadlock(observation_.failure) && !std::exchange(deadlock_taken_, true);
  return is_new ? observation_.failure : absl::OkStatus();
}

std::vector<Liveness> CliqueWatch::RollCall() const {
  std::vector<Liveness> liveness(num_ranks());
  std::ranges::transform(news_, liveness.begin(), &PeerNews::presence);
  return liveness;
}

const Bulletin* CliqueWatch::BulletinOf(int peer) {
  const uint64_t serial = Headline::Of(news_[peer].bulletin).serial;
  std::unique_ptr<Bulletin>& known = bulletins_[peer];
  if (serial != (known == nullptr ? 0 : known->headline.serial)) {
    std::optional<Bulletin> decoded = DecodeBulletin(news_[peer].bulletin);
    if (decoded.has_value()) known = std::make_unique<Bulletin>(*std::move(decoded));
  }
  return known.get();
}

std::vector<int> CliqueWatch::DevicesOf(std::span<const int> ranks) const {
  std::vector<int> devices;
  for (int rank : ranks) devices.push_back(clique_.devices()[rank].value());
  return devices;
}

Entry CliqueWatch::Describe(const Record& record) const {
  Entry entry = {.collective = record.lane == kCollectiveLane};
  entry.operation = record.signature.ToString() + SourceText(record.signature.label);
  if (!entry.collective) {
    const int peer = PeerOfLane(record.lane);
    absl::StrAppend(&entry.operation, record.lane == SendLane(peer) ? " to" : " from", " rank ",
                    clique_.devices()[peer].value());
  }
  absl::StrAppend(&entry.operation, " on clique ", clique_text_);
  return entry;
}

// True also if that is unknown. Otherwise it may add a need to `entry`.
bool CliqueWatch::HasIssued(int peer, const Record& record, const Log& own, Entry& entry) {
  const int lane = entry.collective                ? kCollectiveLane
                   : record.lane == SendLane(peer) ? RecvLane(rank_)
                                                   : SendLane(rank_);
  const Bulletin* theirs = BulletinOf(peer);
  if (theirs == nullptr && peer != rank_) return true;
  const std::optional<uint64_t> issued =
      peer == rank_ ? observation_.issued[lane] : theirs->Issued(lane);
  if (!issued.has_value() || *issued > record.signature.sequence) return true;
  const Log& log = peer == rank_ ? own : theirs->log;
  // The first operation of a lane may be the job of a thread that has issued nothing yet.
  const bool certain = *issued > 0 || !log.idle_creator;
  const bool waits = peer == rank_ || theirs->headline.waiting != 0;
  if (certain && waits && !failed() && entry.needs.size() < kMostNeeds) {
    entry.needs.push_back({log.id, log.version});
  }
  return false;
}

Entry CliqueWatch::Describe(const Front& front, const Log& own, std::vector<int>& absent) {
  Entry entry = Describe(front.record);
  entry.state = failed() ? Entry::State::kFailed : Entry::State::kPending;
  entry.unblocks = front.unblocks && !failed();
  entry.waited_ms = front.waited / 1ms;
  std::vector<int> ranks;
  if (front.waited >= kLongWait * Slowdown(num_ranks())) {
    ranks.resize(entry.collective ? num_ranks() : 1);
    std::iota(ranks.begin(), ranks.end(), entry.collective ? 0 : PeerOfLane(front.record.lane));
    std::erase_if(ranks, [&](int peer) { return HasIssued(peer, front.record, own, entry); });
  }
  // Until a busy peer has heard that this rank waits, and has answered, its counts may be old.
  if (front.waited < kLongWait * Slowdown(num_ranks()) + 2 * BulletinInterval(num_ranks(), true)) {
    std::erase_if(ranks, [&](int peer) { return Headline::Of(news_[peer].bulletin).waiting == 0; });
  }
  absent = DevicesOf(ranks);
  // The transport knows only the ranks next in line, which may be waiting in turn.
  entry.waits_for = RanksText(absent.empty() ? DevicesOf(front.awaited) : absent);
  return entry;
}

void CliqueWatch::AddLogsTo(Logs& logs) {
  for (int peer = 0; peer < num_ranks(); ++peer) {
    if (Headline::Of(news_[peer].bulletin).waiting == 0) continue;
    const Bulletin* bulletin = BulletinOf(peer);
    if (bulletin == nullptr) continue;
    AddLog(bulletin->log, logs);
    for (const Log& log : bulletin->relayed) AddLog(log, logs);
  }
}

void CliqueWatch::CopyLogsTo(std::vector<Log>& logs, const std::function<bool(int)>& known) {
  for (int peer = 0; peer < num_ranks(); ++peer) {
    const int device = clique_.devices()[peer].value();
    if (known(device)) continue;
    const Bulletin* bulletin = BulletinOf(peer);
    logs.push_back(bulletin != nullptr ? bulletin->log : Log{.device = device});
    logs.back().presence = news_[peer].presence;
    if (bulletin == nullptr) continue;
    logs.insert(logs.end(), bulletin->relayed.begin(), bulletin->relayed.end());
  }
}

std::vector<Signature> CliqueWatch::LastCollectives() const {
  std::vector<Signature> signatures;
  for (const Record& record : observation_.finished) {
    if (record.lane == kCollectiveLane) signatures.push_back(record.signature);
  }
  for (const Front& front : observation_.fronts) {
    if (front.record.lane == kCollectiveLane) signatures.push_back(front.record.signature);
  }
  return signatures;
}

absl::Status CliqueWatch::CompareSignatures() {
  for (const Signature& own : LastCollectives()) {
    for (int peer = 0; peer < num_ranks(); ++peer) {
      const Bulletin* bulletin = BulletinOf(peer);
      if (bulletin == nullptr) continue;
      for (const Signature& theirs : bulletin->collectives) {
        if (theirs.sequence == own.sequence && theirs.Digest() != own.Digest()) {
          return MismatchError(clique_, rank_, own, peer, theirs);
        }
      }
    }
  }
  return absl::OkStatus();
}

bool CliqueWatch::IsBulletinDue(uint64_t version, bool device_waits, Clock::time_point now) const {
  if (knows_of_failure_ != published_.headline.knows_of_failure) return true;
  if (version == published_.version) return false;
  const bool wanted = device_waits || peer_waits_ || knows_of_failure_;
  return now - published_.time >= BulletinInterval(num_ranks(), wanted);
}

void CliqueWatch::PrepareBulletin(std::span<const Log* const> logs, bool device_waits,
                                  Clock::time_point now) {
  if (num_ranks() == 1) return;
  Bulletin bulletin = {
      .headline = {published_.headline.serial + 1, logs[0]->id, device_waits, knows_of_failure_},
      .log = *logs[0],
      .lanes_listed = observation_.issued.size(),
      .collectives = LastCollectives()};
  uint64_t serials = logs[0]->serial;
  for (const Log* log : logs.subspan(1)) {
    if (clique_.RankOf(DeviceId(log->device)).has_value()) continue;
    bulletin.relayed.push_back(*log);
    std::erase_if(bulletin.relayed.back().entries,
                  [](const Entry& entry) { return entry.state != Entry::State::kPending; });
    serials += log->serial + log->id;
  }
  if (serials == published_.serials && device_waits == published_.headline.waiting &&
      knows_of_failure_ == published_.headline.knows_of_failure) {
    return;
  }
  for (size_t lane = 0; lane < observation_.issued.size(); ++lane) {
    if (const uint64_t issued = observation_.issued[lane])
      bulletin.counts.push_back({lane, issued});
  }
  published_ = {bulletin.headline, logs[0]->version, serials, now};
  advice_.bulletin = Encode(std::move(bulletin));
}

void CliqueWatch::Advise() {
  const bool anything = !advice_.bulletin.empty() || !advice_.blames.empty() ||
                        !advice_.lost_peer.ok() || !advice_.verdict.ok();
  if (!anything && !advised_anything_) return;
  if (!watched_.Advise(advice_)) return;
  advised_anything_ = anything;
  advice_.bulletin.clear();
  advice_.verdict = absl::OkStatus();
}

}  // namespace xla_like::flight
