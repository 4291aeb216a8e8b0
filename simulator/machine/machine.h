// Reads and checks machine descriptions. machine.proto has their fields.

#ifndef XLA_LIKE_SIMULATOR_MACHINE_MACHINE_H_
#define XLA_LIKE_SIMULATOR_MACHINE_MACHINE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/simulator/machine/machine.pb.h"

namespace xla_like::simulator {

std::vector<std::string> BuiltInMachineNames();
// With its comments. Empty for an unknown name.
std::optional<absl::string_view> BuiltInMachineText(absl::string_view name);

// `text` is in the protocol buffer text format. `origin` names it in errors, and names a machine
// that has no name. An error names the field.
absl::StatusOr<Machine> ParseMachine(absl::string_view text, absl::string_view origin);
absl::Status CheckMachine(const Machine& machine);
std::string PrintMachine(const Machine& machine);

// The first of that kind, as an index into `memories`.
std::optional<int> FindMemory(const Machine& machine, Memory::Kind kind);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_MACHINE_MACHINE_H_
