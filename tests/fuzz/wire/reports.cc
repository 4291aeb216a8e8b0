// What ranks report about themselves: flight logs, the gossip that carries them, and timelines.

#include "tests/fuzz/wire/parsers.h"
#include "xla_like/backends/cpu/collectives/flight/bulletin.h"
#include "xla_like/backends/cpu/collectives/flight/deadlock.h"
#include "xla_like/backends/cpu/collectives/flight/report.h"
#include "xla_like/backends/cpu/collectives/tcp/gossip.h"
#include "xla_like/runtime/profile.h"

namespace xla_like::fuzz {
namespace {

using flight::Log;

constexpr int kRanks = 6;

void Examine(const std::vector<Log>& logs) {
  flight::Report(logs);
  flight::Logs by_id;
  for (const Log& log : logs) flight::AddLog(log, by_id);
  for (const auto& [id, log] : by_id) {
    flight::FindDeadlock(*log, by_id).IgnoreError();
    for (const flight::Entry& entry : log->entries) flight::DescribeDelay(entry, by_id);
  }
}

bool RunBulletin(absl::string_view bytes) {
  flight::Headline::Of(bytes);
  std::optional<flight::Bulletin> bulletin = flight::DecodeBulletin(bytes);
  if (!bulletin) return false;
  for (const Signature& signature : bulletin->collectives) signature.ToString();
  bulletin->Issued(1);
  bulletin->relayed.push_back(bulletin->log);
  Examine(bulletin->relayed);
  return true;
}

bool RunFlightLogs(absl::string_view bytes) {
  const std::optional<std::vector<Log>> logs = flight::DecodeLogs(bytes);
  if (!logs) return RunBulletin(bytes);
  Require(flight::Encode(*logs).size() == bytes.size(), "logs do not encode as they decoded");
  Examine(*logs);
  return true;
}

// Three ranks, each of which waits for the next.
std::vector<Log> Cycle() {
  std::vector<Log> logs;
  for (uint64_t id = 0; id < 3; ++id) {
    const flight::Entry entry = {
        flight::Entry::State::kPending, true, true, 1500, "barrier", "rank 1", {{(id + 1) % 3, 7}}};
    logs.push_back({id, static_cast<int>(id), 1, 7, true, true});
    logs.back().entries = {{}, entry};
  }
  return logs;
}

std::string SampleBulletin() {
  return flight::Encode(flight::Bulletin{{1, 0},
                                         Cycle()[0],
                                         {{0, 3}, {1, 2}},
                                         5,
                                         {{.kind = OperationKind::kAllReduce}},
                                         {Cycle()[1]}});
}

// A teller and its message, over and over.
bool RunGossip(absl::string_view input) {
  tcp::Gossip gossip(1, kRanks);
  std::vector<PeerNews> news(kRanks);
  for (Script script(input); !script.done();) {
    const int teller = script.Byte() % kRanks;
    gossip.Hear(teller, script.Piece());
    for (const int neighbour : gossip.neighbours()) {
      Require(gossip.Tell(neighbour, 1024).size() <= 1024, "too much is told at once");
    }
    gossip.CopyTo(news);
  }
  bool heard = false;
  for (const PeerNews& peer : news) heard |= RunBulletin(peer.bulletin);
  return heard;
}

Strings GossipSeeds() {
  tcp::Gossip teller(0, kRanks);
  teller.Post(SampleBulletin());
  teller.SetPresence(3, Liveness::kDead);
  return {'\0' + Script::Piece(teller.Tell(1, 4096)) + '\2' + Script::Piece(teller.About(3))};
}

bool RunTimelines(absl::string_view input) {
  Strings timelines;
  for (Script script(input); !script.done();) timelines.emplace_back(script.Piece());
  return MergeTimelines(timelines).ok();
}

Strings TimelineSeeds() {
  const std::string timeline = Script::Piece(
      R"({"args":{"name":"rank 0"},"name":"process_name","ph":"M","ts":1798899740000000000})"
      "\n"
      R"({"cat":"add","dur":1.5,"name":"é","ph":"X","pid":1,"ts":1798899740000001000})");
  return {timeline + timeline};
}

}  // namespace

WireParser FlightLogs() {
  return {RunFlightLogs, [] { return Strings{flight::Encode(Cycle()), SampleBulletin()}; }};
}
WireParser Gossip() { return {RunGossip, GossipSeeds}; }
WireParser Timelines() {
  return {RunTimelines, TimelineSeeds, [] {
            return Strings{Script::Piece(R"({"ts":1e30})"),
                           Script::Piece(R"({"ts":-9223372036854775808})")};
          }};
}

}  // namespace xla_like::fuzz
