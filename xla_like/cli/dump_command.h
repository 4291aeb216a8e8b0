// `xla_like dump`: shows what a module is compiled to.

#ifndef XLA_LIKE_CLI_DUMP_COMMAND_H_
#define XLA_LIKE_CLI_DUMP_COMMAND_H_

#include <memory>

#include "xla_like/cli/command.h"

namespace xla_like {

std::unique_ptr<Command> MakeDumpCommand();

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_DUMP_COMMAND_H_
