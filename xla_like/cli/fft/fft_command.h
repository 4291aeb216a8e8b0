// `xla_like fft`: the distributed FFT of a .npy file.

#ifndef XLA_LIKE_CLI_FFT_FFT_COMMAND_H_
#define XLA_LIKE_CLI_FFT_FFT_COMMAND_H_

#include <memory>

#include "xla_like/cli/command.h"

namespace xla_like {

std::unique_ptr<Command> MakeFftCommand();

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_FFT_FFT_COMMAND_H_
