#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <memory>
#include <vector>

#include "xla_like/cli/bench_command.h"
#include "xla_like/cli/check_command.h"
#include "xla_like/cli/command.h"
#include "xla_like/cli/dump_command.h"
#include "xla_like/cli/fft/fft_command.h"
#include "xla_like/cli/run_command.h"
#include "xla_like/cli/simulate/simulate_command.h"
#include "xla_like/cli/status_command.h"
#include "xla_like/cli/test_command.h"

namespace {

// Each rank holds descriptors for each peer, and the usual soft limit is only 1,024.
void RaiseDescriptorLimit() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Each of malloc's arenas takes 64 MiB of addresses, which under `ulimit -v` would leave none for
// threads and arrays.
void SpareAddresses() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
}

}  // namespace

int main(int argc, char** argv) {
  RaiseDescriptorLimit();
  SpareAddresses();
  // A file that outgrows `ulimit -f` is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  std::vector<std::unique_ptr<xla_like::Command>> commands;
  commands.push_back(xla_like::MakeRunCommand());
  commands.push_back(xla_like::MakeTestCommand());
  commands.push_back(xla_like::MakeCheckCommand());
  commands.push_back(xla_like::MakeDumpCommand());
  commands.push_back(xla_like::MakeBenchCommand());
  commands.push_back(xla_like::MakeFftCommand());
  commands.push_back(xla_like::MakeStatusCommand());
  commands.push_back(xla_like::MakeSimulateCommand());
  return xla_like::RunCommandLine(commands, argc, argv);
}
