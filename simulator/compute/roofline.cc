#include "xla_like/simulator/compute/roofline.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>
#include <utility>

#include "xla_like/simulator/compute/residence.h"
#include "xla_like/simulator/compute/work.h"
#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulator {
namespace {

using runtime::kNone;
using runtime::Routine;
using runtime::Space;
using runtime::Step;
using runtime::ValueId;

constexpr double kAccumulatorBytes = 4;

struct Access {
  ValueId value;
  double bytes;
  double passes = 1;
};

double PadTo(double size, double multiple) { return std::ceil(size / multiple) * multiple; }

// Either operand may be the one that is held in tiles.
double MatrixSeconds(const Machine& machine, MatrixProduct product) {
  const MatrixUnit& unit = machine.matrix_unit();
  product.terms = PadTo(product.terms, unit.tile_rows()) + unit.store_terms();
  const auto holding = [&](double held, double streamed) {
    return PadTo(held, unit.tile_columns()) * (streamed + unit.load_rows());
  };
  product.rows =
      std::min(holding(product.columns, product.rows), holding(product.rows, product.columns));
  product.columns = 1;
  return product.operations() / MatrixOpsPerSecond(machine, product.type);
}

double VectorSeconds(const VectorUnit& unit, const Work& work) {
  return (work.simple + work.divide * unit.divide_ops() + work.function * unit.function_ops() +
          work.reduce * unit.reduce_ops() + work.row * unit.row_ops() +
          work.transpose * unit.transpose_ops() + work.index * unit.index_ops() +
          work.window * unit.window_ops() + work.sort * unit.sort_ops() +
          work.fft * unit.fft_ops() + work.random * unit.random_ops()) /
         unit.ops_per_second();
}

KernelCost::Use BusierUnit(const Machine& machine, const Work& work) {
  double matrix = 0, vector = VectorSeconds(machine.vector_unit(), work);
  for (const MatrixProduct& product : work.products) {
    (machine.has_matrix_unit() ? matrix : vector) += MatrixSeconds(machine, product);
  }
  if (matrix > vector) return {matrix, "matrix unit"};
  return {vector, "vector unit"};
}

// Half of the largest memory on the chip; 0 if there is none.
double RoomForBlocks(const Machine& machine) {
  double room = 0;
  for (const Memory& memory : machine.memories()) {
    if (memory.kind() == Memory::SCRATCHPAD || memory.kind() == Memory::CACHE) {
      room = std::max(room, memory.bytes() / 2);
    }
  }
  return room;
}

// How often a product reads its left and its right operand. If neither fits in `room`, that holds a
// square block of sums, and both stream past each block.
std::pair<double, double> OperandPasses(const MatrixProduct& product, double room) {
  const double smaller =
      std::min(product.rows, product.columns) * product.terms * ByteWidth(product.type);
  if (room == 0 || smaller <= room) return {1, 1};
  const double side = std::sqrt(room / kAccumulatorBytes);
  return {std::ceil(product.columns / side), std::ceil(product.rows / side)};
}

bool SharesMemory(const Routine& routine, ValueId read, ValueId written) {
  const runtime::Location &from = routine.values[read].location,
                          &to = routine.values[written].location;
  if (from.space == Space::kParameter && to.space == Space::kResult) {
    return routine.results[to.index].shares == from.index;
  }
  return from.space == to.space && from.index == to.index && from.offset == to.offset;
}

std::vector<Access> WholeValues(const Routine& routine, const Step& step) {
  std::vector<Access> accesses;
  for (const runtime::ValueIds* ids : {&step.reads, &step.writes}) {
    for (ValueId id : *ids) accesses.push_back({id, static_cast<double>(routine.values[id].bytes)});
  }
  return accesses;
}

std::vector<Access> KernelAccesses(const Machine& machine, const Routine& routine, const Step& step,
                                   const Work& work) {
  const HloInstruction& instruction = *step.instruction;
  std::vector<Access> accesses = WholeValues(routine, step);
  if (step.reads.size() != instruction.operand_count()) return accesses;
  const Update update = UpdateOf(instruction);
  const bool in_place =
      update.operand >= 0 && SharesMemory(routine, step.reads[update.operand], step.writes[0]);
  for (int i = 0; i < instruction.operand_count(); ++i) {
    if (i != update.operand || in_place) accesses[i].bytes = BytesRead(instruction, i);
  }
  if (in_place) accesses.back().bytes = update.bytes;
  const double room = RoomForBlocks(machine);
  if (instruction.opcode() == HloOpcode::kDot) {
    std::tie(accesses[0].passes, accesses[1].passes) = OperandPasses(work.products[0], room);
  } else if (work.fft_axes > 1 && accesses.back().bytes > room) {
    accesses.back().passes = 2 * work.fft_axes - 1;  // Each further axis reads and writes it again.
  }
  return accesses;
}

std::vector<Access> CopyAccesses(const Routine& routine, const runtime::CopyAction& copy) {
  std::vector<Access> accesses;
  for (const auto& [from, to] : copy.moves) {
    if (SharesMemory(routine, from.value, to.value) && from.offset == to.offset) continue;
    const double bytes = from.pattern.bytes();
    accesses.insert(accesses.end(), {{from.value, bytes}, {to.value, bytes}});
  }
  return accesses;
}

class RoutinePricer {
 public:
  RoutinePricer(const Machine& machine, const Routine& routine, std::vector<bool> weights, int home)
      : machine_(machine),
        routine_(routine),
        home_(home),
        residence_(machine, routine, std::move(weights), home) {}

  const Residence& residence() const { return residence_; }

  KernelCost Price(const Step& step) {
    if (std::holds_alternative<runtime::KernelAction>(step.action)) {
      const Work work = CountWork(*step.instruction);
      return Price(work, KernelAccesses(machine_, routine_, step, work));
    }
    if (const auto* fused = std::get_if<runtime::FusedAction>(&step.action)) {
      return Price({.fft = fused->flops}, WholeValues(routine_, step));
    }
    if (const auto* copy = std::get_if<runtime::CopyAction>(&step.action)) {
      const std::vector<Access> accesses = CopyAccesses(routine_, *copy);
      if (!accesses.empty()) return Price({}, accesses);
    }
    return {};
  }

 private:
  KernelCost Price(const Work& work, const std::vector<Access>& accesses) {
    KernelCost cost{.operations = work.operations(),
                    .unit = BusierUnit(machine_, work),
                    .unknown_work = work.unknown};
    double distinct = 0;
    for (const Access& access : accesses) distinct += access.bytes;
    std::vector<double> seconds(machine_.memories_size());
    for (const auto& [value, bytes, passes] : accesses) {
      if (bytes == 0) continue;
      const int index = residence_.MemoryOf(value, distinct);
      const Memory& memory = machine_.memories(index);
      seconds[index] += passes * bytes / memory.bytes_per_second();
      cost.bytes += passes * bytes;
      cost.latency_seconds = std::max(cost.latency_seconds, memory.latency_seconds());
      if (index == home_ && residence_.IsWeight(value)) {
        cost.weight_seconds += bytes / memory.bytes_per_second();
      }
    }
    for (const Access& access : accesses) residence_.Touch(access.value, access.bytes);
    // Whatever the units use passes through the scratchpad.
    if (const std::optional<int> index = FindMemory(machine_, Memory::SCRATCHPAD)) {
      seconds[*index] = cost.bytes / machine_.memories(*index).bytes_per_second();
    }
    cost.reread_bytes = cost.bytes - distinct;
    cost.latency_seconds += machine_.launch_seconds();
    for (int i = 0; i < seconds.size(); ++i) {
      KernelCost::Use& use = i == home_ ? cost.home : cost.other_memory;
      if (seconds[i] > use.seconds) use = {seconds[i], machine_.memories(i).name()};
    }
    return cost;
  }

  const Machine& machine_;
  const Routine& routine_;
  const int home_;
  Residence residence_;
};

// Marks the parameters of the routines that `step` calls which stay the caller's weights.
void PassWeights(const runtime::Plan& plan, const Step& step, const Residence& caller,
                 std::vector<std::vector<bool>>& weights) {
  if (const auto* loop = std::get_if<runtime::WhileAction>(&step.action)) {
    for (size_t leaf = 0; leaf < step.reads.size(); ++leaf) {
      weights[loop->body][leaf] = weights[loop->condition][leaf] =
          plan.routines[loop->body].results[leaf].value == kNone &&
          caller.IsWeight(step.reads[leaf]);
    }
  } else if (const auto* choice = std::get_if<runtime::ConditionalAction>(&step.action)) {
    const ValueId* operand = step.reads.data() + 1;
    for (int32_t branch : choice->branches) {
      const std::vector<Routine::Parameter>& parameters = plan.routines[branch].parameters;
      for (size_t leaf = 0; leaf < parameters.size(); ++leaf) {
        if (parameters[leaf].used) weights[branch][leaf] = caller.IsWeight(*operand++);
      }
    }
  }
}

}  // namespace

// A type that the unit lacks runs as the narrowest one that holds it, or else in several passes.
double MatrixOpsPerSecond(const Machine& machine, ElementType type) {
  type = RealType(type);
  if (!machine.has_matrix_unit()) {
    return machine.vector_unit().ops_per_second() / std::max(1.0, ByteWidth(type) / 4.0);
  }
  const auto type_of = [](const MatrixUnit::Rate& rate) {
    return ElementTypeFromName(rate.type()).value_or(ElementType::kF32);
  };
  const auto distance = [&](const MatrixUnit::Rate& rate) {
    const ElementType own = type_of(rate);
    const int spare_bits = BitWidth(own) - BitWidth(type);
    return std::tuple(own != type, IsFloat(type) && !IsFloat(own), spare_bits < 0,
                      std::abs(spare_bits), IsFloat(own));
  };
  const MatrixUnit::Rate& rate =
      *std::ranges::min_element(machine.matrix_unit().rates(), {}, distance);
  return rate.ops_per_second() * std::min(1.0, 1.0 * BitWidth(type_of(rate)) / BitWidth(type));
}

std::vector<std::vector<KernelCost>> PriceKernels(const runtime::Plan& plan, const Machine& machine,
                                                  int home) {
  std::vector<std::vector<bool>> weights;
  weights.reserve(plan.routines.size());
  for (const Routine& routine : plan.routines) {
    weights.emplace_back(routine.parameters.size(), &routine == &plan.entry());
  }
  std::vector<std::vector<KernelCost>> costs(plan.routines.size());
  for (size_t index = costs.size(); index-- > 0;) {
    RoutinePricer pricer(machine, plan.routines[index], weights[index], home);
    for (const Step& step : plan.routines[index].steps) {
      costs[index].push_back(pricer.Price(step));
      PassWeights(plan, step, pricer.residence(), weights);
    }
  }
  return costs;
}

}  // namespace xla_like::simulator
