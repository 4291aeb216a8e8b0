#include "xla_like/backends/cpu/collectives/hierarchy/host_search.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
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
    absl::StatusOr<shm::LocalSocket> socket = shm::LocalSocket::Connect(entry.socket);
    // Running out of something must not pass for being on another host.
    if (absl::IsResourceExhausted(socket.status())) return socket.status();
    if (!socket.ok() || !socket->Send(entry.secret, {}, absl::InfinitePast()).ok()) continue;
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
    const absl::StatusOr<shm::LocalSocket> guest = socket_->Accept(absl::InfinitePast(), {});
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
  while (true) {
    absl::StatusOr<shm::LocalSocket::Message> message =
        socket_->Receive(absl::Now() + ConnectWatch::kInterval);
    if (message.ok() && message->descriptors.size() == 1) return std::move(message->descriptors[0]);
    const absl::Status trouble =
        absl::IsDeadlineExceeded(message.status()) ? board_.watch().Check() : message.status();
    XL_RETURN_IF_ERROR(WithContext(trouble, "waiting for ", board_.roster().Describe(host_)));
  }
}

}  // namespace xla_like::hierarchy
