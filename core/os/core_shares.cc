#include "xla_like/core/os/core_shares.h"

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>

namespace xla_like {
namespace {

int FirstSibling(int cpu) {
  std::ifstream list("/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                     "/topology/thread_siblings_list");
  int first = 0;
  return list >> first ? first : cpu;
}

}  // namespace

std::vector<int> AllowedCpus() {
  cpu_set_t mask;
  // The call fails only on a machine with more cores than a set holds.
  if (sched_getaffinity(0, sizeof(mask), &mask) != 0) std::memset(&mask, 0xff, sizeof(mask));
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> AllowedCpusByCore() {
  std::vector<std::pair<int, int>> by_core;
  for (int cpu : AllowedCpus()) by_core.emplace_back(FirstSibling(cpu), cpu);
  std::sort(by_core.begin(), by_core.end());
  std::vector<int> cpus;
  cpus.reserve(by_core.size());
  for (const auto& [core, cpu] : by_core) cpus.push_back(cpu);
  return cpus;
}

std::span<const int> ShareOfRank(std::span<const int> cpus, int rank, int num_ranks) {
  if (num_ranks > std::ssize(cpus)) {
    if (cpus.empty() || num_ranks % cpus.size() != 0) return {};
    return cpus.subspan(cpus.size() * rank / num_ranks, 1);
  }
  const size_t begin = cpus.size() * rank / num_ranks;
  return cpus.subspan(begin, cpus.size() * (rank + 1) / num_ranks - begin);
}

void BindThisThread(std::span<const int> cpus) {
  if (cpus.empty()) return;
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (int cpu : cpus) CPU_SET(cpu, &mask);
  // A refusal costs only speed.
  sched_setaffinity(0, sizeof(mask), &mask);
}

}  // namespace xla_like
