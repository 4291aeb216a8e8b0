#include "xla_like/backends/cpu/collectives/tcp/gossip.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace xla_like::tcp {
namespace {

// The bulletin follows it.
struct Record {
  uint64_t version;
  uint32_t peer;
  uint16_t presence;
  uint16_t bytes;
};

int ParentOf(int node) { return node - static_cast<int>(std::bit_floor<unsigned>(node)); }

}  // namespace

Gossip::Gossip(int self, int num_peers) : self_(self), entries_(num_peers) { FindNeighbours(); }

void Gossip::FindNeighbours() {
  auto lives = [&](int peer) { return peer == self_ || presence(peer) == Liveness::kAlive; };
  int lowest = 0;
  while (!lives(lowest)) ++lowest;
  neighbours_.clear();
  for (int peer = lowest + 1; peer < entries_.size(); ++peer) {
    if (!lives(peer)) continue;
    int parent = ParentOf(peer);
    while (parent > 0 && !lives(parent)) parent = ParentOf(parent);
    parent = std::max(parent, lowest);
    if (parent == self_) neighbours_.push_back(peer);
    if (peer == self_) neighbours_.push_back(parent);
  }
}

void Gossip::MarkChanged(int peer, int teller) {
  entries_[peer].changed_at = ++clock_;
  entries_[peer].teller = teller;
}

void Gossip::Post(absl::string_view bulletin) {
  entries_[self_].news.bulletin = std::string(bulletin.substr(0, Heartbeats::kMaxBulletinBytes));
  ++entries_[self_].version;
  MarkChanged(self_, -1);
}

void Gossip::SetPresence(int peer, Liveness presence) {
  if (presence <= entries_[peer].news.presence) return;
  entries_[peer].news.presence = presence;
  MarkChanged(peer, -1);
  FindNeighbours();
}

void Gossip::Hear(int teller, absl::string_view message) {
  for (Record record; message.size() >= sizeof(record);) {
    std::memcpy(&record, message.data(), sizeof(record));
    const absl::string_view bulletin = message.substr(sizeof(record), record.bytes);
    message.remove_prefix(sizeof(record) + bulletin.size());
    const int peer = static_cast<int>(record.peer);
    if (record.peer >= entries_.size() || peer == self_) continue;
    Entry& entry = entries_[peer];
    const Liveness presence = std::min(static_cast<Liveness>(record.presence), Liveness::kDead);
    SetPresence(peer, presence);
    if (record.version <= entry.version) continue;
    entry.version = record.version;
    entry.news.bulletin = std::string(bulletin);
    MarkChanged(peer, presence == entry.news.presence ? teller : -1);
  }
}

std::string Gossip::About(int peer) const {
  const Entry& entry = entries_[peer];
  const Record record = {entry.version, static_cast<uint32_t>(peer),
                         static_cast<uint16_t>(entry.news.presence),
                         static_cast<uint16_t>(entry.news.bulletin.size())};
  return absl::StrCat(absl::string_view(reinterpret_cast<const char*>(&record), sizeof(record)),
                      entry.news.bulletin);
}

std::string Gossip::Tell(int listener, size_t most_bytes) {
  uint64_t& told_until = entries_[listener].told_until;
  if (told_until == clock_) return "";
  std::vector<int> changed;
  for (int peer = 0; peer < entries_.size(); ++peer) {
    const Entry& entry = entries_[peer];
    if (entry.changed_at > told_until && entry.teller != listener) changed.push_back(peer);
  }
  std::ranges::sort(changed, {}, [&](int peer) { return entries_[peer].changed_at; });
  std::string message;
  for (int peer : changed) {
    const std::string record = About(peer);
    if (message.size() + record.size() > most_bytes) return message;
    message += record;
    told_until = entries_[peer].changed_at;
  }
  told_until = clock_;
  return message;
}

void Gossip::CopyTo(std::span<PeerNews> news) {
  if (copied_until_ == clock_) return;
  for (int peer = 0; peer < entries_.size(); ++peer) {
    if (entries_[peer].changed_at > copied_until_) news[peer] = entries_[peer].news;
  }
  copied_until_ = clock_;
}

}  // namespace xla_like::tcp
