// `xla_like run`: runs a module on its ranks.

#ifndef XLA_LIKE_CLI_RUN_COMMAND_H_
#define XLA_LIKE_CLI_RUN_COMMAND_H_

#include <memory>

#include "xla_like/cli/command.h"

namespace xla_like {

std::unique_ptr<Command> MakeRunCommand();

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_RUN_COMMAND_H_
