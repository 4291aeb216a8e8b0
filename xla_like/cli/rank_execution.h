// One launched rank's part in running a module.

#ifndef XLA_LIKE_CLI_RANK_EXECUTION_H_
#define XLA_LIKE_CLI_RANK_EXECUTION_H_

#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/cli/argument_source.h"
#include "xla_like/cli/launcher.h"
#include "xla_like/loaded_executable.h"

namespace xla_like {

class RankExecution {
 public:
  // Loads the module and executes it `num_repeats` times, each on the same arguments.
  static absl::StatusOr<RankExecution> Run(const Executable& executable,
                                           const LaunchedRank& context,
                                           const ArgumentSource& arguments, int num_repeats,
                                           LoadOptions options = {});

  LoadedDevice& device() { return loaded_.devices().front(); }
  const std::byte* result(int index) const { return buffers_.results[index].data(); }
  // Of each execution, from the moment that all ranks were ready for it.
  const std::vector<double>& microseconds() const { return microseconds_; }

 private:
  explicit RankExecution(LoadedExecutable loaded) : loaded_(std::move(loaded)) {}

  absl::Status Repeat(const LaunchedRank& context, const ArgumentSource& arguments,
                      int num_repeats);

  LoadedExecutable loaded_;
  DeviceBuffers buffers_;
  std::vector<double> microseconds_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_RANK_EXECUTION_H_
