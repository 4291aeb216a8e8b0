#include "xla_like/backends/cpu/collectives/network/address_exchange.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "xla_like/core/status.h"

namespace xla_like::network {

AddressExchange::AddressExchange(const CollectivesOptions& options, Roster roster, std::string id,
                                 std::string settings, ConnectWatch& watch)
    : options_(options),
      roster_(std::move(roster)),
      id_(std::move(id)),
      settings_(std::move(settings)),
      watch_(watch) {}

AddressExchange AddressExchange::Beside(absl::string_view name,
                                        std::span<const int> authors) const {
  return {options_, authors.empty() ? roster_ : roster_.Select(authors),
          absl::StrCat(id_, "/", name), settings_, watch_};
}

std::string AddressExchange::KeyOf(int peer) const { return absl::StrCat(id_, "/", peer); }

std::string AddressExchange::FailureKey() const { return absl::StrCat(id_, "/failure"); }

absl::Status AddressExchange::Publish(int peer, absl::string_view address) const {
  watch_.NoteProgress();
  return WithContext(options_.store->Set(KeyOf(peer), absl::StrCat(settings_, "\n", address)),
                     roster_.Describe(peer));
}

absl::StatusOr<std::string> AddressExchange::Fetch(
    int peer, const std::function<absl::Status()>& trouble) const {
  while (true) {
    absl::StatusOr<std::string> address =
        Look(peer, std::clamp(watch_.deadline() - absl::Now(), {}, ConnectWatch::kInterval));
    if (address.ok()) watch_.NoteProgress();
    if (!absl::IsDeadlineExceeded(address.status())) return address;
    XL_RETURN_IF_ERROR(trouble());
    XL_RETURN_IF_ERROR(WithContext(watch_.Check(), "waiting for ", roster_.Describe(peer)));
    XL_RETURN_IF_ERROR(FailureLeftByPeer());
  }
}

absl::StatusOr<std::string> AddressExchange::Look(int peer, absl::Duration limit) const {
  const absl::StatusOr<std::string> entry = options_.store->Get(KeyOf(peer), limit);
  XL_RETURN_IF_ERROR(WithContext(entry.status(), "waiting for ", roster_.Describe(peer)));
  auto [settings, address] =
      std::pair<std::string, std::string>(absl::StrSplit(*entry, absl::MaxSplits('\n', 1)));
  if (settings != settings_) {
    return absl::FailedPreconditionError(
        absl::StrCat("the settings differ: ", roster_.Describe(peer), " has \"", settings,
                     "\", but another has \"", settings_, "\""));
  }
  return std::move(address);
}

absl::Status AddressExchange::GiveUp(const absl::Status& error) const {
  absl::Status cause = absl::IsUnavailable(error) ? FailureLeftByPeer() : absl::OkStatus();
  options_.store->Set(FailureKey(), error.message()).IgnoreError();
  cause.Update(error);
  return cause;
}

absl::Status AddressExchange::FailureLeftByPeer() const {
  const absl::StatusOr<std::string> cause = options_.store->Get(FailureKey(), {});
  return cause.ok() ? absl::AbortedError(*cause) : absl::OkStatus();
}

}  // namespace xla_like::network
