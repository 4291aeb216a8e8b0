// `xla_like status`: the flight report of a job that is running.

#ifndef XLA_LIKE_CLI_STATUS_COMMAND_H_
#define XLA_LIKE_CLI_STATUS_COMMAND_H_

#include <memory>

#include "xla_like/cli/command.h"

namespace xla_like {

std::unique_ptr<Command> MakeStatusCommand();

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_STATUS_COMMAND_H_
