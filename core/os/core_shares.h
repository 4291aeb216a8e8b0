// Divides the cores that this process may use among its ranks.

#ifndef XLA_LIKE_CORE_OS_CORE_SHARES_H_
#define XLA_LIKE_CORE_OS_CORE_SHARES_H_

#include <span>
#include <vector>

namespace xla_like {

// The CPU numbers in the calling thread's affinity mask.
std::vector<int> AllowedCpus();
// The same, with the hardware threads of a core side by side.
std::vector<int> AllowedCpusByCore();

// Empty when the ranks outnumber `cpus` and do not divide evenly among them. The shares cover all
// of `cpus`, so jobs that run at once spread over the whole machine and do not crowd onto its first
// cores.
std::span<const int> ShareOfRank(std::span<const int> cpus, int rank, int num_ranks);

// Also binds the threads that this one starts later. Does nothing when `cpus` is empty.
void BindThisThread(std::span<const int> cpus);

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OS_CORE_SHARES_H_
