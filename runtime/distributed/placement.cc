#include "xla_like/runtime/distributed/placement.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/os/net/socket_address.h"
#include "xla_like/core/os/random_bytes.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/distributed/endpoint.h"
#include "xla_like/runtime/distributed/wire.h"

namespace xla_like::coordination {
namespace {

// Host names cannot tell who shares cores or a loopback interface.
absl::StatusOr<Site> ThisSite(const std::string& address) {
  Site site;
  struct stat network = {};
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> *site.mutable_machine()) ||
      stat("/proc/thread-self/ns/net", &network) != 0) {
    return ErrnoError("cannot learn from /proc which host this is");
  }
  site.set_network(network.st_ino);
  for (const int cpu : AllowedCpus()) site.add_cpus(cpu);
  site.set_address(address);
  return site;
}

absl::Status CheckReachable(const std::vector<Site>& sites) {
  for (size_t task = 0; task < sites.size(); ++task) {
    if (!NamesLoopback(JoinHostAndPort(sites[task].address(), "0"))) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "the job spans several hosts, but task ", task, " would advertise the loopback address ",
        sites[task].address(),
        ", which the others cannot reach: give every task the coordinator's ",
        "real IP address in --address, or name the interface between the hosts with --interface"));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Placement>> Place(const std::vector<Site>& sites, int num_ranks) {
  Placement common;
  common.set_one_host(std::ranges::all_of(sites, [&](const Site& site) {
    return site.machine() == sites[0].machine() && site.network() == sites[0].network();
  }));
  if (common.one_host()) {
    XL_ASSIGN_OR_RETURN(const std::string secret, RandomBytes());
    common.set_secret(absl::BytesToHexString(secret));
  } else {
    Encode(CheckReachable(sites), common.mutable_refusal());
  }
  const auto cpus_of = [&](int task) {
    return absl::StrCat(sites[task].machine(), " ", absl::StrJoin(sites[task].cpus(), ","));
  };
  const int num_tasks = static_cast<int>(sites.size());
  std::vector<Placement> placements(num_tasks, common);
  std::map<std::string, int> on_machine, on_cpus;
  for (int task = 0; task < num_tasks; ++task) {
    placements[task].set_ranks_before_on_machine(on_machine[sites[task].machine()]);
    placements[task].set_ranks_before_on_cpus(on_cpus[cpus_of(task)]);
    const int count = RankRange::OfTask(task, num_tasks, num_ranks).count;
    on_machine[sites[task].machine()] += count;
    on_cpus[cpus_of(task)] += count;
  }
  for (int task = 0; task < num_tasks; ++task) {
    placements[task].set_ranks_on_cpus(on_cpus[cpus_of(task)]);
  }
  return placements;
}

std::string SiteKey(int task) { return absl::StrCat("job/site/", task); }
std::string PlacementKey(int task) { return absl::StrCat("job/placement/", task); }

absl::Status Fetch(CoordinatorClient& client, const std::string& key, absl::Duration timeout,
                   google::protobuf::MessageLite& message) {
  XL_ASSIGN_OR_RETURN(const std::string bytes, client.Get(key, timeout));
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("the key \"", key, "\" holds something else"));
}

// Task 0 does it for all, so that the messages do not grow with the square of the job.
absl::Status PlaceAll(CoordinatorClient& client, const JobOptions& job) {
  std::vector<Site> sites(job.num_tasks);
  for (int task = 0; task < job.num_tasks; ++task) {
    XL_RETURN_IF_ERROR(Fetch(client, SiteKey(task), job.timeout, sites[task]));
  }
  XL_ASSIGN_OR_RETURN(const std::vector<Placement> placements, Place(sites, job.RankCount()));
  for (int task = 0; task < job.num_tasks; ++task) {
    XL_RETURN_IF_ERROR(client.Set(PlacementKey(task), placements[task].SerializeAsString()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Placement> FindPlacement(CoordinatorClient& client, const JobOptions& job,
                                        int task_id, const std::string& address) {
  XL_ASSIGN_OR_RETURN(const Site site, ThisSite(address));
  XL_RETURN_IF_ERROR(client.Set(SiteKey(task_id), site.SerializeAsString()));
  XL_RETURN_IF_ERROR(client.Barrier("start", job.timeout));
  if (task_id == 0) XL_RETURN_IF_ERROR(PlaceAll(client, job));
  Placement placement;
  XL_RETURN_IF_ERROR(Fetch(client, PlacementKey(task_id), job.timeout, placement));
  XL_RETURN_IF_ERROR(Decode(placement.refusal()));
  return placement;
}

}  // namespace xla_like::coordination
