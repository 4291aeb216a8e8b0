// Runs a command while test hosts exist. docs/clusters.md has an example.

#include <spawn.h>
#include <sys/wait.h>

#include <cstdlib>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"
#include "xla_like/tests/hosts/hosts.h"

namespace xla_like {
namespace {

constexpr char kUsage[] =
    "usage: with_hosts [--hosts N] [--delay TIME] [--mbits N] COMMAND...\n"
    "XLA_LIKE_HOSTS then holds a path for each host, for `nsenter --net=PATH`. Host I has the\n"
    "addresses 10.77.0.(I+1) and fd77::(I+1) on eth0. XLA_LIKE_TOKEN is set too.";

bool ParseFlag(const std::string& flag, const char* value, HostsOptions& options) {
  if (flag == "--hosts") return absl::SimpleAtoi(value, &options.count);
  if (flag == "--delay") return absl::ParseDuration(value, &options.delay);
  return flag == "--mbits" && absl::SimpleAtoi(value, &options.megabits_per_second);
}

absl::StatusOr<int> Run(char** words) {
  HostsOptions options;
  for (; words[0] != nullptr && words[0][0] == '-'; words += 2) {
    if (words[1] == nullptr || !ParseFlag(words[0], words[1], options)) {
      return InvalidArgument(kUsage);
    }
  }
  if (words[0] == nullptr) return InvalidArgument(kUsage);
  XL_ASSIGN_OR_RETURN(const std::unique_ptr<Hosts> hosts, Hosts::Create(options));
  std::vector<std::string> paths(hosts->count());
  for (int host = 0; host < hosts->count(); ++host) paths[host] = hosts->NamespacePath(host);
  setenv("XLA_LIKE_HOSTS", absl::StrJoin(paths, " ").c_str(), /*overwrite=*/1);
  setenv("XLA_LIKE_TOKEN", Hosts::kToken, /*overwrite=*/0);
  pid_t command = 0;
  errno = posix_spawnp(&command, words[0], nullptr, nullptr, words, environ);
  if (errno != 0) return ErrnoError(words[0]);
  int ending = 0;
  waitpid(command, &ending, 0);
  return WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending);
}

}  // namespace
}  // namespace xla_like

int main(int, char** argv) {
  const absl::StatusOr<int> status = xla_like::Run(argv + 1);
  if (!status.ok()) std::cerr << "with_hosts: " << status.status().message() << "\n";
  return status.value_or(1);
}
