// `xla_like test`: runs case folders and compares their results.

#ifndef XLA_LIKE_CLI_TEST_COMMAND_H_
#define XLA_LIKE_CLI_TEST_COMMAND_H_

#include <memory>

#include "xla_like/cli/command.h"

namespace xla_like {

std::unique_ptr<Command> MakeTestCommand();

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_TEST_COMMAND_H_
