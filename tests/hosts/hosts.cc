#include "xla_like/tests/hosts/hosts.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <thread>

#include "absl/strings/str_format.h"
#include "xla_like/core/status.h"
#include "xla_like/tests/hosts/delaying_switch.h"

namespace xla_like {
namespace {

// In a sandbox a thread may enter a namespace but not return to its first, hence a thread a visit.
absl::Status OnNewThread(const std::function<absl::Status()>& body) {
  absl::Status status;
  std::thread([&] { status = body(); }).join();
  return status;
}

absl::StatusOr<Descriptor> CreateNamespace() {
  Descriptor created;
  XL_RETURN_IF_ERROR(OnNewThread([&]() -> absl::Status {
    if (unshare(CLONE_NEWNET) != 0) return ErrnoError("cannot create a network namespace");
    XL_ASSIGN_OR_RETURN(created,
                        Descriptor::FromCall(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC),
                                             "cannot open the new network namespace"));
    return absl::OkStatus();
  }));
  return created;
}

absl::Status EnterNamespace(const Descriptor& network) {
  if (setns(network.get(), CLONE_NEWNET) != 0) return ErrnoError("cannot enter a test host");
  return absl::OkStatus();
}

absl::Status VisitNamespace(const Descriptor& network, const std::function<absl::Status()>& body) {
  return OnNewThread([&] {
    XL_RETURN_IF_ERROR(EnterNamespace(network));
    return body();
  });
}

// `tool` is iproute2's "ip" or "tc".
absl::Status RunBatch(const Descriptor& network, const std::string& tool,
                      const std::string& commands) {
  return VisitNamespace(network, [&] {
    // NOLINTNEXTLINE(bugprone-command-processor): the command line is a constant.
    std::FILE* input = popen(("PATH=$PATH:/usr/sbin:/sbin " + tool + " -batch -").c_str(), "we");
    if (input == nullptr) return ErrnoError("cannot start " + tool);
    std::fputs((commands + "\n").c_str(), input);
    if (pclose(input) == 0) return absl::OkStatus();
    return absl::InternalError(absl::StrCat(tool, " failed on:\n", commands));
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Hosts>> Hosts::Create(const HostsOptions& options) {
  if (options.count < 1 || options.count > kMaxCount) {
    return InvalidArgument("there can be 1 to ", kMaxCount, " test hosts, not ", options.count);
  }
  std::unique_ptr<Hosts> hosts(new Hosts);
  XL_ASSIGN_OR_RETURN(hosts->switch_, CreateNamespace());
  while (hosts->count() < options.count) {
    XL_ASSIGN_OR_RETURN(hosts->hosts_.emplace_back(), CreateNamespace());
  }
  XL_RETURN_IF_ERROR(hosts->Wire(options));
  return hosts;
}

absl::Status Hosts::Wire(const HostsOptions& options) {
  const bool delayed = options.delay > absl::ZeroDuration();
  std::string cables = delayed ? "" : "link add name bridge0 up type bridge mcast_snooping 0\n";
  for (int host = 0; host < count(); ++host) {
    absl::StrAppendFormat(&cables,
                          "link add name port%d index %d %s up type veth "
                          "peer name %s index 2 address 02:00:00:00:00:%02x netns %s\n",
                          host, kFirstPortIndex + host, delayed ? "" : "master bridge0", kInterface,
                          host, NamespacePath(host));
  }
  XL_RETURN_IF_ERROR(RunBatch(switch_, "ip", cables));
  if (delayed) {
    XL_ASSIGN_OR_RETURN(delaying_switch_, StartDelayingSwitch(switch_, count(), options.delay));
  }
  for (int host = 0; host < count(); ++host) {
    XL_RETURN_IF_ERROR(Configure(host, absl::StrFormat("link set lo up\n"
                                                       "link set %1$s up\n"
                                                       "address add %2$s/24 dev %1$s\n"
                                                       "address add %3$s/64 dev %1$s nodad",
                                                       kInterface, Ipv4(host), Ipv6(host))));
    if (options.megabits_per_second == 0) continue;
    XL_RETURN_IF_ERROR(
        RunBatch(hosts_[host], "tc",
                 absl::StrFormat("qdisc add dev %s root tbf rate %dmbit burst 128k limit 16m",
                                 kInterface, options.megabits_per_second)));
  }
  return absl::OkStatus();
}

Hosts::~Hosts() {
  if (delaying_switch_ == 0 || getpid() != creator_) return;
  kill(delaying_switch_, SIGKILL);
  waitpid(delaying_switch_, nullptr, 0);
}

std::string Hosts::Ipv4(int host) { return absl::StrCat("10.77.0.", host + 1); }
std::string Hosts::Ipv6(int host) { return absl::StrCat("fd77::", host + 1); }

std::string Hosts::NamespacePath(int host) const {
  return absl::StrCat("/proc/", creator_, "/fd/", hosts_.at(host).get());
}

absl::Status Hosts::Enter(int host) const { return EnterNamespace(hosts_.at(host)); }

absl::Status Hosts::Place(int host, CollectivesOptions& options) const {
  options.address = Ipv4(host);
  options.token = kToken;
  return Enter(host);
}

absl::Status Hosts::Visit(int host, const std::function<absl::Status()>& body) const {
  return VisitNamespace(hosts_.at(host), body);
}

absl::Status Hosts::Configure(int host, const std::string& commands) const {
  return RunBatch(hosts_.at(host), "ip", commands);
}

absl::Status Hosts::CutOff(int host) const {
  return RunBatch(switch_, "ip", absl::StrCat("link set port", host, " down"));
}

absl::Status Hosts::Reconnect(int host) const {
  return RunBatch(switch_, "ip", absl::StrCat("link set port", host, " up"));
}

absl::StatusOr<int64_t> Hosts::BytesSent(int host) const {
  // The ninth figure after an interface's name.
  int64_t figure = 0;
  XL_RETURN_IF_ERROR(Visit(host, [&] {
    std::ifstream table("/proc/thread-self/net/dev");
    for (std::string word; table >> word && word != absl::StrCat(kInterface, ":");) continue;
    for (int column = 0; column < 9; ++column) table >> figure;
    return table ? absl::OkStatus() : absl::InternalError("cannot read the host's counters");
  }));
  return figure;
}

}  // namespace xla_like
