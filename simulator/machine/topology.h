// Where a job's devices sit on a machine's networks.

#ifndef XLA_LIKE_SIMULATOR_MACHINE_TOPOLOGY_H_
#define XLA_LIKE_SIMULATOR_MACHINE_TOPOLOGY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla_like/core/schedules/topology.h"

namespace xla_like::simulator {

class Machine;

// A switch, or one direction of a mesh.
struct Axis {
  int length = 1;
  schedules::Wiring wiring = schedules::Wiring::kSwitch;
  int network = 0;  // Indexes Machine::networks.

  bool operator==(const Axis&) const = default;
};

// A device's *position* is its row-major index over the axes. It differs from the device's number
// only where an axis that the user gave is longer than a mesh, and is cut into several.
class Topology {
 public:
  // `text` is like "4x4", row-major over the devices. Its last lengths go to the innermost network.
  // If it is empty, the inner networks are filled first, as near to cubes as can be.
  static absl::StatusOr<Topology> Create(const Machine& machine, absl::string_view text,
                                         int num_devices);

  // The devices in such a text.
  static absl::StatusOr<int> SizeOf(absl::string_view text);

  // The default, and then the other ways to put as many devices on each network.
  static std::vector<std::string> Choices(const Machine& machine, int num_devices);

  // The outermost first. None has length 1.
  const std::vector<Axis>& axes() const { return axes_; }
  int size() const { return size_; }
  int PositionOf(int device) const;

  // As Create takes it.
  const std::string& text() const { return text_; }
  // Such as "2 over DCN, each 16x16 over ICI (all axes wrap)".
  const std::string& description() const { return description_; }

 private:
  // A digit of a device's number, and what it adds to the position.
  struct Digit {
    int base;
    int stride;
  };
  class Builder;

  std::vector<Axis> axes_;
  int size_ = 1;
  std::vector<Digit> digits_;  // The least significant first.
  std::string text_, description_;
};

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_MACHINE_TOPOLOGY_H_
