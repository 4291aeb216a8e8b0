#include "xla_like/simulator/program/meetings.h"

#include <utility>

namespace xla_like::simulator {
namespace {

using runtime::kNone;

enum Party { kSender, kReceiver };

}  // namespace

std::optional<Meetings::Id> Meetings::Join(int device, const runtime::Communication& communication,
                                           const Split& time, std::vector<int>& woken) {
  const runtime::Grouping::Member& member = plan_.groupings[communication.grouping].members[device];
  if (member.clique == kNone) return std::nullopt;
  const CliqueKey& clique = plan_.cliques[member.clique];
  const OperationKind kind = communication.kind;
  std::optional<Id> id;
  if (kind != OperationKind::kPermute && !IsPointToPoint(kind)) {
    id = Next({member.clique, -1, false}, clique.size(), device);
    Arrive(*id, time, woken);
    return id;
  }
  if (member.target != kNone && kind != OperationKind::kRecv) {
    const Key key(device, clique.devices()[member.target].value(), IsPointToPoint(kind));
    Arrive(Next(key, 1, kSender), time, woken);
    id = Id();
  }
  if (member.source != kNone && kind != OperationKind::kSend) {
    id =
        Next({clique.devices()[member.source].value(), device, IsPointToPoint(kind)}, 1, kReceiver);
  }
  return id;
}

std::optional<Split> Meetings::BeginOf(Id id, int device) {
  if (id.series < 0) return Split();
  Meeting& meeting = series_[id.series].meetings[id.number];
  if (meeting.missing == 0) return meeting.latest;
  meeting.waiting.push_back(device);
  return std::nullopt;
}

Meetings::Id Meetings::Next(const Key& key, int awaited, int party) {
  const auto [entry, is_new] = series_of_.try_emplace(key, series_.size());
  if (is_new) series_.push_back({awaited});
  const Id id{entry->second, joined_[{entry->second, party}]++};
  std::vector<Meeting>& meetings = series_[id.series].meetings;
  if (id.number == meetings.size()) meetings.push_back({awaited});
  return id;
}

void Meetings::Arrive(Id id, const Split& time, std::vector<int>& woken) {
  Meeting& meeting = series_[id.series].meetings[id.number];
  meeting.latest = Later(meeting.latest, time);
  if (--meeting.missing > 0) return;
  for (int device : std::exchange(meeting.waiting, {})) woken.push_back(device);
}

}  // namespace xla_like::simulator
