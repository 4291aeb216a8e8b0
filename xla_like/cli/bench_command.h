// The `bench` subcommand.

#ifndef XLA_LIKE_CLI_BENCH_COMMAND_H_
#define XLA_LIKE_CLI_BENCH_COMMAND_H_

#include <memory>

#include "xla_like/cli/command.h"

namespace xla_like {

std::unique_ptr<Command> MakeBenchCommand();

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_BENCH_COMMAND_H_
