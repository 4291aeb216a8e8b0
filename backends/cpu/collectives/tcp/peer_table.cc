#include "xla_like/backends/cpu/collectives/tcp/peer_table.h"

#include <string>
#include <utility>

#include "xla_like/core/status.h"

namespace xla_like::tcp {

PeerTable::PeerTable(network::Roster peer_names, int own_number, int64_t frame_bytes)
    : roster(std::move(peer_names)),
      self(own_number),
      pool(frame_bytes),
      gossip(self, roster.size()) {
  for (int peer = 0; peer < roster.size(); ++peer) peers.emplace_back(pool);
  peers[self].stream.OpenToSelf();
  peers[self].wanted = true;
  for (int peer : gossip.neighbours()) {
    Want(peer);
    peers[peer].needed = true;
  }
}

void PeerTable::Want(int peer) {
  if (!std::exchange(peers[peer].wanted, true)) wanted.push_back(peer);
}

void PeerTable::Connect(int peer, Descriptor socket) {
  Want(peer);
  Stream& stream = peers[peer].stream;
  if (!stream.unconnected()) return;
  peers[peer].silence = {};
  stream.Open(std::move(socket));
  if (!announced.ok()) SendFailure(stream);
  if (leaving) SendFarewell(stream);
}

// A rank's last bulletin goes ahead of its last words, on every connection.
void PeerTable::SendFailure(Stream& stream) {
  stream.SendControl(Envelope::kNews, gossip.About(self));
  stream.SendControl(
      Envelope::kFailure,
      absl::StrCat(std::string(1, static_cast<char>(announced.raw_code())), announced.message()));
}

void PeerTable::SendFarewell(Stream& stream) {
  stream.SendControl(Envelope::kNews, gossip.About(self));
  stream.SendFarewell();
}

void PeerTable::Announce(const absl::Status& error) {
  if (!announced.ok()) return;
  announced = error;
  for (int peer : wanted) {
    if (peers[peer].stream.open()) SendFailure(peers[peer].stream);
  }
}

void PeerTable::SetFailure(const absl::Status& error) {
  if (error.ok() || failed.load()) return;
  failure = error;
  failed = true;
  Announce(error);
}

void PeerTable::Lose(int peer, Liveness presence, const absl::Status& what) {
  gossip.SetPresence(peer, presence);
  SetFailure({what.code(), absl::StrCat(roster.Describe(peer), " of clique ",
                                        roster.clique().ToString(), " ", what.message())});
  peers[peer].stream.Break(what);
  peers[peer].settled = true;
}

void PeerTable::SayFarewell() {
  for (int peer : gossip.neighbours()) TellNews(peer);
  leaving = true;
  for (int peer : wanted) {
    if (peers[peer].stream.open()) SendFarewell(peers[peer].stream);
  }
}

void PeerTable::TellNews(int peer) {
  Stream& stream = peers[peer].stream;
  if (!stream.open()) return;
  for (std::string news; !(news = gossip.Tell(peer, pool.frame_bytes())).empty();) {
    stream.SendControl(Envelope::kNews, news);
  }
}

// Messages come first, as they give the cause of which a broken stream may be the consequence.
void PeerTable::Review() {
  for (int peer : wanted) ReadControls(peer);
  for (int peer : wanted) Settle(peer);
  Settle(self);
  if (leaving) return;
  for (int peer : gossip.neighbours()) {
    Want(peer);
    // So a frozen peer's news does not pile up.
    if (!peers[peer].stream.has_control_backlog()) TellNews(peer);
  }
}

void PeerTable::ReadControls(int peer) {
  while (Frame* frame = peers[peer].stream.TakeControl()) {
    const absl::string_view text(reinterpret_cast<char*>(frame->data()), frame->bytes());
    if (frame->envelope.kind == Envelope::kNews) {
      gossip.Hear(peer, text);
    } else {
      SetFailure({static_cast<absl::StatusCode>(text.front()), text.substr(1)});
    }
    pool.GiveBack(frame);
  }
}

void PeerTable::Settle(int peer) {
  Stream& stream = peers[peer].stream;
  // If it woke up, it would take its broken connections for deaths, and tell of those.
  if (gossip.presence(peer) == Liveness::kSilent && failed.load()) {
    stream.Break(failure);
    peers[peer].settled = true;
  }
  if (!stream.ended()) return;
  stream.Close();
  // A peer answers a farewell by hanging up.
  if (std::exchange(peers[peer].settled, true) || leaving) return;
  if (stream.state() == Stream::State::kLeft) {
    gossip.SetPresence(peer, Liveness::kLeft);
  } else if (absl::IsResourceExhausted(stream.ending())) {
    SetFailure(WithContext(stream.ending(), roster.Describe(self)));
  } else {
    Lose(peer, Liveness::kDead, stream.ending());
  }
}

}  // namespace xla_like::tcp
