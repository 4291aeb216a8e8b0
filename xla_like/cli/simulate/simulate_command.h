// `xla_like simulate`: predicts times, and describes machines.

#ifndef XLA_LIKE_CLI_SIMULATE_SIMULATE_COMMAND_H_
#define XLA_LIKE_CLI_SIMULATE_SIMULATE_COMMAND_H_

#include <memory>

#include "xla_like/cli/command.h"

namespace xla_like {

std::unique_ptr<Command> MakeSimulateCommand();

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_SIMULATE_SIMULATE_COMMAND_H_
