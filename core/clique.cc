#include "xla_like/core/clique.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace xla_like {

CliqueKey CliqueKey::FirstDevices(int size) {
  std::vector<DeviceId> devices;
  devices.reserve(std::max(size, 0));
  for (int i = 0; i < size; ++i) devices.emplace_back(i);
  return CliqueKey(std::move(devices));
}

std::optional<RankId> CliqueKey::RankOf(DeviceId device) const {
  const auto found = std::find(devices_.begin(), devices_.end(), device);
  if (found == devices_.end()) return std::nullopt;
  return RankId(found - devices_.begin());
}

std::string CliqueKey::ToString() const {
  std::string text;
  for (DeviceId device : devices_) absl::StrAppend(&text, text.empty() ? "" : ",", device.value());
  return absl::StrCat("{", text, "}");
}

std::string CliqueKey::DescribeRank(int rank) const {
  const int device = devices_[rank].value();
  if (device == rank) return absl::StrCat("rank ", rank);
  return absl::StrCat("rank ", rank, " (device ", device, ")");
}

std::string CliqueKey::DescribeRanks(std::span<const int> ranks) const {
  constexpr size_t kMostNamed = 8;
  std::string text;
  for (int rank : ranks.first(std::min(ranks.size(), kMostNamed))) {
    absl::StrAppend(&text, text.empty() ? "" : ", ", DescribeRank(rank));
  }
  if (ranks.size() > kMostNamed) {
    absl::StrAppend(&text, " and ", ranks.size() - kMostNamed, " more");
  }
  return text;
}

}  // namespace xla_like
