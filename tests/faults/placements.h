// The CPU backends, each with the hosts that it runs on.

#ifndef XLA_LIKE_TESTS_FAULTS_PLACEMENTS_H_
#define XLA_LIKE_TESTS_FAULTS_PLACEMENTS_H_

#include <string>

#include "xla_like/testing/ranks.h"
#include "xla_like/tests/hosts/hosts.h"

namespace xla_like::test {

struct Placement {
  std::string backend;
  // Null: all on this host. Otherwise there are two, for the even and the odd ranks.
  const Hosts* hosts = nullptr;

  std::string Name() const { return hosts == nullptr ? backend : backend + " on two hosts"; }
  // At default settings, but for what `prepare` changes.
  Job JobOf(int num_ranks, const decltype(Job::prepare_process)& prepare = nullptr) const;
};

// The entries of a folder under /proc/self, such as "fd" or "task".
int CountOwn(const std::string& folder);

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTS_FAULTS_PLACEMENTS_H_
