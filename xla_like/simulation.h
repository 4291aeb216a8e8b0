// Predicts a module's time on a machine that need not exist.
//
//   XL_ASSIGN_OR_RETURN(simulator::Machine machine, LoadMachine("tpu-v5e"));
//   XL_ASSIGN_OR_RETURN(Executable executable, Executable::Compile(text, ForSimulation()));
//   XL_ASSIGN_OR_RETURN(auto prediction, simulator::Predict(executable.plan(), machine));

#ifndef XLA_LIKE_SIMULATION_H_
#define XLA_LIKE_SIMULATION_H_

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/executable.h"
#include "xla_like/simulator/machine/machine.h"
#include "xla_like/simulator/prediction.h"

namespace xla_like {

// A built-in machine, or else the one in that file.
absl::StatusOr<simulator::Machine> LoadMachine(const std::string& name_or_path);

// Gives the CPU's plan, but accepts any custom call and prepares no local FFT. What is compiled so
// can be simulated, and not loaded.
CompileOptions ForSimulation(CompileOptions options = {});

}  // namespace xla_like

#endif  // XLA_LIKE_SIMULATION_H_
