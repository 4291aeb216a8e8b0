#include "xla_like/simulator/compute/residence.h"

#include <algorithm>
#include <utility>

#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulator {

using runtime::kNone;
using runtime::Space;

Residence::Residence(const Machine& machine, const runtime::Routine& routine,
                     std::vector<bool> weights, int home)
    : machine_(machine),
      routine_(routine),
      weights_(std::move(weights)),
      home_(home),
      footprint_(routine.temporary_bytes) {
  for (const runtime::Routine::Parameter& parameter : routine.parameters) {
    if (parameter.used) footprint_ += routine.values[parameter.value].bytes;
  }
  for (const runtime::Routine::Result& result : routine.results) {
    if (result.value != kNone && result.shares == kNone) {
      footprint_ += routine.values[result.value].bytes;
    }
  }
}

bool Residence::IsWeight(runtime::ValueId id) const {
  const runtime::Location& location = routine_.values[id].location;
  return location.space == Space::kParameter && weights_[location.index];
}

int Residence::MemoryOf(runtime::ValueId id, double step_bytes) const {
  const int main = FindMemory(machine_, Memory::MAIN).value_or(0);
  if (IsWeight(id) && home_ != main) return home_;
  const runtime::Value& value = routine_.values[id];
  // The routine is taken to run again and again, so nothing is further back than its footprint.
  double distance = footprint_;
  if (const auto last = touched_at_.find(AddressOf(id)); last != touched_at_.end()) {
    distance = std::min(distance, bytes_touched_ - last->second + step_bytes);
  }
  int fastest = main;
  for (int i = 0; i < machine_.memories_size(); ++i) {
    const Memory& memory = machine_.memories(i);
    const bool holds = memory.kind() == Memory::CACHE
                           ? distance <= memory.bytes()
                           : memory.kind() == Memory::SCRATCHPAD &&
                                 value.location.space == Space::kTemporary &&
                                 value.location.offset + value.bytes <= memory.bytes() / 2;
    if (holds && memory.bytes_per_second() > machine_.memories(fastest).bytes_per_second()) {
      fastest = i;
    }
  }
  return fastest;
}

void Residence::Touch(runtime::ValueId id, double bytes) {
  touched_at_[AddressOf(id)] = bytes_touched_ += bytes;
}

Residence::Address Residence::AddressOf(runtime::ValueId id) const {
  const runtime::Location& location = routine_.values[id].location;
  return {location.space, location.index, location.offset};
}

}  // namespace xla_like::simulator
