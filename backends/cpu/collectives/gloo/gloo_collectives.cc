// The "gloo" backend. Ranks leave their settings and addresses in the store, and then connect.

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "xla_like/backends/cpu/collectives/cpu_communicator.h"
#include "xla_like/backends/cpu/collectives/gloo/gloo_link.h"
#include "xla_like/backends/cpu/collectives/network/network_transport.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"

namespace xla_like::network {
namespace {

// A rank's entry is a line with its settings, and a line with its address for each rank. One that
// cannot listen leaves its error instead, so that nobody waits for it.
constexpr absl::string_view kErrorMark = "error: ";

std::string KeyOf(const std::string& id, int rank) { return absl::StrCat(id, "/gloo/", rank); }

class GlooCollectives final : public Collectives {
 public:
  GlooCollectives(CollectivesOptions options, schedules::AlgorithmSelector selector)
      : Collectives(std::move(options)), selector_(selector) {}

 private:
  using Links = std::vector<std::unique_ptr<GlooLink>>;

  absl::StatusOr<Communicators> Connect(const CliqueKey& clique, std::span<const RankId> ranks,
                                        const std::string& id, ConnectWatch& watch) override {
    Links links;
    if (absl::Status status = ConnectLinks(clique, ranks, id, watch, links); !status.ok()) {
      status = WithContext(status, "connecting clique ", clique.ToString(), " over Gloo");
      for (const auto& link : links) link->Fail(absl::AbortedError(status.message()));
      return status;
    }
    Communicators communicators;
    for (size_t i = 0; i < ranks.size(); ++i) {
      XL_ASSIGN_OR_RETURN(
          communicators.emplace_back(),
          MakeCpuCommunicator(
              clique, ranks[i],
              MakeNetworkTransport(clique, ranks[i], selector_, std::move(links[i])), options()));
    }
    return communicators;
  }

  absl::Status ConnectLinks(const CliqueKey& clique, std::span<const RankId> ranks,
                            const std::string& id, ConnectWatch& watch, Links& links) const {
    for (RankId rank : ranks) {
      XL_ASSIGN_OR_RETURN(auto link, ListenAndPublish(clique, rank.value(), id));
      links.push_back(std::move(link));
    }
    std::vector<std::vector<std::string>> addresses(ranks.size());
    for (int peer = 0; peer < clique.size(); ++peer) {
      XL_ASSIGN_OR_RETURN(const auto offered, FetchAddresses(clique, peer, id, watch));
      for (size_t i = 0; i < ranks.size(); ++i) {
        addresses[i].push_back(absl::HexStringToBytes(offered[ranks[i].value()]));
      }
    }
    for (size_t i = 0; i < ranks.size(); ++i) {
      XL_RETURN_IF_ERROR(links[i]->StartConnecting(std::move(addresses[i])));
    }
    for (const auto& link : links) XL_RETURN_IF_ERROR(link->AwaitConnected(watch.deadline()));
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<GlooLink>> ListenAndPublish(const CliqueKey& clique, int rank,
                                                             const std::string& id) const {
    auto link = GlooLink::Listen(clique, rank);
    std::string entry =
        link.ok() ? selector_.ToString() : absl::StrCat(kErrorMark, link.status().message());
    for (int peer = 0; link.ok() && peer < clique.size(); ++peer) {
      absl::StrAppend(&entry, "\n", absl::BytesToHexString((*link)->AddressFor(peer)));
    }
    XL_RETURN_IF_ERROR(
        WithContext(options().store->Set(KeyOf(id, rank), entry), clique.DescribeRank(rank)));
    return link;
  }

  absl::StatusOr<std::vector<std::string>> FetchAddresses(const CliqueKey& clique, int peer,
                                                          const std::string& id,
                                                          ConnectWatch& watch) const {
    const absl::StatusOr<std::string> entry = watch.Get(KeyOf(id, peer));
    XL_RETURN_IF_ERROR(WithContext(entry.status(), "waiting for ", clique.DescribeRank(peer)));
    if (entry->starts_with(kErrorMark.data())) {
      return absl::AbortedError(entry->substr(kErrorMark.size()));
    }
    std::vector<std::string> lines = absl::StrSplit(*entry, '\n');
    if (lines.front() != selector_.ToString() || lines.size() != clique.size() + 1) {
      return absl::FailedPreconditionError(
          absl::StrCat("the settings differ: ", clique.DescribeRank(peer), " has \"", lines.front(),
                       "\", but this process has \"", selector_.ToString(), "\""));
    }
    lines.erase(lines.begin());
    return lines;
  }

  const schedules::AlgorithmSelector selector_;
};

absl::StatusOr<std::unique_ptr<Collectives>> CreateGlooCollectives(CollectivesOptions options) {
  XL_ASSIGN_OR_RETURN(
      const schedules::AlgorithmSelector selector,
      schedules::AlgorithmSelector::Create(options.algorithm, options.reproducible));
  return std::make_unique<GlooCollectives>(std::move(options), selector);
}

[[maybe_unused]] const bool kRegistered = RegisterCollectives("gloo", CreateGlooCollectives).ok();

}  // namespace
}  // namespace xla_like::network
