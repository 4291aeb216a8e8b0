#include "xla_like/backends/cpu/collectives/hierarchy/host_search.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "xla_like/backends/cpu/collectives/shm/watched_wait.h"
#include "xla_like/core/os/random_bytes.h"
#include "xla_like/core/status.h"

namespace xla_like::hierarchy {
namespace {

constexpr size_t kFieldsBeforeLocation = 3;

absl::Status NoTrouble() { return absl::OkStatus(); }

std::vector<int> AuthorsOfEntries(int num_ranks) {
  std::vector<int> authors(num_ranks + 1);
  std::iota(authors.begin(), authors.end() - 1, 0);
  return authors;
}

// Empty if the socket is not on this host.
absl::StatusOr<std::optional<shm::LocalSocket>> Knock(const std::string& name,
                                                      absl::Time deadline) {
  absl::StatusOr<shm::LocalSocket> socket = shm::LocalSocket::Connect(name, deadline);
  if (socket.ok()) return *std::move(socket);
  // Running out of something, time included, must not pass for being on another host.
  if (absl::IsResourceExhausted(socket.status()) || absl::IsDeadlineExceeded(socket.status())) {
    return socket.status();
  }
  return std::nullopt;
}

}  // namespace

std::string HostSearch::Entry::ToString() const {
  std::string text = absl::StrCat(host, " ", socket, " ", secret);
  for (const std::string& name : location)
    absl::StrAppend(&text, " ", absl::BytesToHexString(name));
  return text;
}

HostSearch::HostSearch(const network::AddressExchange& exchange, std::span<const int> own_ranks)
    : num_ranks_(exchange.roster().size()),
      board_(exchange.Beside("hosts", AuthorsOfEntries(num_ranks_))),
      own_ranks_(own_ranks),
      first_rank_(std::ranges::min(own_ranks)),
      host_(first_rank_) {}

absl::StatusOr<Placement> HostSearch::Run() {
  absl::StatusOr<Placement> placement = Search();
  if (!placement.ok()) return board_.GiveUp(placement.status());
  return placement;
}

absl::StatusOr<Placement> HostSearch::Search() {
  XL_RETURN_IF_ERROR(JoinAHost());
  Entry own = {.host = host_};
  if (leads()) XL_RETURN_IF_ERROR(LeadAHost(own));
  for (int rank : own_ranks_) {
    XL_RETURN_IF_ERROR(board_.Publish(rank, (rank == host_ ? own : Entry{host_}).ToString()));
  }
  if (first_rank_ == 0) return Collect();
  XL_ASSIGN_OR_RETURN(const std::string text, board_.Fetch(num_ranks_, NoTrouble));
  return Placement::Parse(text, num_ranks_);
}

// The greeting is in the leader's queue before the entry is published, so HandOut need not wait.
absl::Status HostSearch::JoinAHost() {
  for (int rank = 0; rank < first_rank_ && leads(); ++rank) {
    XL_ASSIGN_OR_RETURN(const Entry entry, FetchEntry(rank));
    if (entry.host != rank) continue;
    auto answer = shm::WatchedWait(board_.watch(),
                                   [&](absl::Time until) { return Knock(entry.socket, until); });
    XL_RETURN_IF_ERROR(WithContext(answer.status(), "calling ", board_.roster().Describe(rank)));
    std::optional<shm::LocalSocket>& socket = *answer;
    if (!socket.has_value() || !socket->Send(entry.secret, {}, absl::InfinitePast()).ok()) continue;
    socket_ = *std::move(socket);
    host_ = rank;
  }
  return absl::OkStatus();
}

absl::Status HostSearch::LeadAHost(Entry& own) {
  XL_ASSIGN_OR_RETURN(const std::string name, RandomBytes());
  XL_ASSIGN_OR_RETURN(const std::string secret, RandomBytes());
  own.socket = absl::BytesToHexString(name);
  own.secret = secret_ = absl::BytesToHexString(secret);
  own.location = board_.options().location;
  XL_ASSIGN_OR_RETURN(socket_, shm::LocalSocket::Listen(own.socket));
  return absl::OkStatus();
}

absl::StatusOr<HostSearch::Entry> HostSearch::FetchEntry(int rank) const {
  XL_ASSIGN_OR_RETURN(const std::string text, board_.Fetch(rank, NoTrouble));
  const std::vector<std::string> fields = absl::StrSplit(text, ' ');
  int host = 0;
  if (fields.size() < kFieldsBeforeLocation || !absl::SimpleAtoi(fields[0], &host) || host < 0 ||
      host > rank) {
    return InvalidArgument("the store holds no host for ", board_.roster().Describe(rank));
  }
  return Entry{host, fields[1], fields[2], {fields.begin() + kFieldsBeforeLocation, fields.end()}};
}

absl::StatusOr<Placement> HostSearch::Collect() const {
  std::vector<int> hosts;
  std::vector<std::vector<std::string>> locations;
  for (int rank = 0; rank < num_ranks_; ++rank) {
    XL_ASSIGN_OR_RETURN(Entry entry, FetchEntry(rank));
    hosts.push_back(entry.host);
    locations.push_back(std::move(entry.location));
  }
  Placement placement(hosts, locations);
  XL_RETURN_IF_ERROR(board_.Publish(num_ranks_, placement.ToString()));
  return placement;
}

absl::Status HostSearch::HandOut(const Descriptor& file) const {
  while (true) {
    const absl::StatusOr<shm::LocalSocket> guest = socket_->Accept(absl::InfinitePast());
    if (absl::IsDeadlineExceeded(guest.status())) return absl::OkStatus();
    XL_RETURN_IF_ERROR(guest.status());
    const absl::StatusOr<shm::LocalSocket::Message> greeting = guest->Receive(absl::InfinitePast());
    if (!greeting.ok() || greeting->bytes != secret_) continue;
    // A guest that has gone is missed by name when the links connect.
    const absl::Status sent =
        guest->Send(secret_, std::array{file.get()}, board_.watch().deadline());
    if (!absl::IsUnavailable(sent)) XL_RETURN_IF_ERROR(sent);
  }
}

absl::StatusOr<Descriptor> HostSearch::AwaitHandOut() const {
  absl::StatusOr<shm::LocalSocket::Message> message =
      shm::WatchedWait(board_.watch(), [&](absl::Time until) { return socket_->Receive(until); });
  const std::string leader = board_.roster().Describe(host_);
  XL_RETURN_IF_ERROR(WithContext(message.status(), "waiting for ", leader));
  if (message->descriptors.empty()) return InvalidArgument(leader, " has handed out no memory");
  return std::move(message->descriptors[0]);
}

}  // namespace xla_like::hierarchy
