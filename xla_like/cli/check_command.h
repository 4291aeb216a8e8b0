// `xla_like check`: compiles a module without running it.

#ifndef XLA_LIKE_CLI_CHECK_COMMAND_H_
#define XLA_LIKE_CLI_CHECK_COMMAND_H_

#include <memory>

#include "xla_like/cli/command.h"

namespace xla_like {

std::unique_ptr<Command> MakeCheckCommand();

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_CHECK_COMMAND_H_
