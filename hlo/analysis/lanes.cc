#include "xla_like/hlo/analysis/lanes.h"

namespace xla_like::analysis {
namespace {

std::vector<DevicePair> PairsOf(const HloInstruction& instruction, DeviceGrid grid) {
  return ExpandPairs(instruction, grid).value_or(std::vector<DevicePair>());
}

}  // namespace

const Seating& Lanes::SeatingOf(const HloInstruction& instruction) {
  const Seating*& known = by_instruction_[&instruction];
  if (known != nullptr) return *known;
  const Collective& collective = instruction.collective();
  const auto [entry, is_new] =
      seatings_.try_emplace({instruction.opcode(), GroupModeOf(instruction),
                             collective.replica_groups.get(), collective.source_target_pairs});
  Seating& seating = entry->second;
  if (is_new) seating = SeatInCliques(instruction);
  if (is_new && IsPointToPoint(instruction.opcode())) seating = SeatInPairs(instruction, seating);
  known = &seating;
  return seating;
}

int Lanes::LaneOf(int clique, std::vector<int> devices) {
  const auto [entry, is_new] = numbers_.try_emplace({clique, std::move(devices)}, count());
  if (is_new) devices_.push_back(&entry->first.second);
  return entry->second;
}

Seating Lanes::SeatInCliques(const HloInstruction& instruction) {
  const bool permutes = instruction.opcode() == HloOpcode::kCollectivePermute;
  const bool broadcasts = instruction.opcode() == HloOpcode::kCollectiveBroadcast;
  const int needs = permutes ? kNone : broadcasts ? 0 : Seat::kEverybody;
  Seating seating = {.seats = std::vector<Seat>(grid_.size())};
  for (const CliqueKey& group :
       ExpandGroups(instruction, grid_).value_or(std::vector<CliqueKey>())) {
    std::vector<int> devices;
    for (const DeviceId device : group.devices()) devices.push_back(device.value());
    const int lane = seating.lanes.emplace_back(LaneOf(kNone, devices));
    for (int rank = 0; rank < group.size(); ++rank)
      seating.seats[devices[rank]] = {lane, rank, needs};
  }
  if (!permutes) return seating;
  for (const auto [source, target] : PairsOf(instruction, grid_)) {
    seating.seats[target.value()].needs = seating.seats[source.value()].index;
  }
  return seating;
}

Seating Lanes::SeatInPairs(const HloInstruction& instruction, const Seating& cliques) {
  Seating seating = {.seats = std::vector<Seat>(grid_.size())};
  for (const auto [source, target] : PairsOf(instruction, grid_)) {
    const int lane = seating.lanes.emplace_back(
        LaneOf(cliques.seats[source.value()].lane, {source.value(), target.value()}));
    if (instruction.opcode() == HloOpcode::kSend) {
      seating.seats[source.value()] = {lane, 0, kNone};
    } else {
      seating.seats[target.value()] = {lane, 1, 0};
    }
  }
  return seating;
}

}  // namespace xla_like::analysis
