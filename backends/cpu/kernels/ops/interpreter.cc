#include "xla_like/backends/cpu/kernels/ops/interpreter.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace xla_like::kernels {
namespace {

class ConstantKernel : public Kernel {
 public:
  absl::Status Compile(const HloInstruction& constant) {
    literal_ = constant.literal();
    if (literal_.shape().is_array()) return absl::OkStatus();
    return Unimplemented("a constant tuple cannot run inside another instruction");
  }

  void Run(const KernelArguments& arguments) const override {
    std::copy(literal_.bytes().begin(), literal_.bytes().end(), arguments.results[0]);
  }

 private:
  Literal literal_;
};

// A kernel that runs the computations that its instruction calls.
class CallingKernel : public Kernel {
 public:
  int64_t scratch_bytes() const override { return scratch_bytes_; }

 protected:
  absl::Status CompileCalled(const HloInstruction& instruction, const Device& device) {
    for (const HloComputation* computation : instruction.called()) {
      XL_ASSIGN_OR_RETURN(called_.emplace_back(), CompileComputation(*computation, device));
      scratch_bytes_ = std::max(scratch_bytes_, called_.back()->scratch_bytes());
    }
    return absl::OkStatus();
  }

  std::vector<std::unique_ptr<Kernel>> called_;
  int64_t scratch_bytes_ = 0;
};

class WhileKernel : public CallingKernel {
 public:
  absl::Status Compile(const HloInstruction& loop, const Device& device) {
    for (const Shape& leaf : loop.shape().Leaves()) sizes_.push_back(leaf.byte_size());
    return CompileCalled(loop, device);
  }

  void Run(const KernelArguments& arguments) const override {
    for (size_t i = 0; i < sizes_.size(); ++i) {
      std::memcpy(arguments.results[i], arguments.operands[i], sizes_[i]);
    }
    std::byte goes_on;
    std::byte* const verdict = &goes_on;
    while (true) {
      called_[0]->Run({arguments.results, &verdict, arguments.scratch, arguments.workers});
      if (goes_on == std::byte{0}) return;
      called_[1]->Run({arguments.results, arguments.results, arguments.scratch, arguments.workers});
    }
  }

 private:
  std::vector<int64_t> sizes_;
};

class ConditionalKernel : public CallingKernel {
 public:
  absl::Status Compile(const HloInstruction& conditional, const Device& device) {
    on_pred_ = conditional.operand(0)->shape().type() == ElementType::kPred;
    int64_t leaves = 0;
    for (const HloInstruction* operand : conditional.operands()) {
      first_leaves_.push_back(leaves += operand->shape().leaf_count());
    }
    return CompileCalled(conditional, device);
  }

  void Run(const KernelArguments& arguments) const override {
    uint32_t chosen = *arguments.operands[0] == std::byte{0} ? 1 : 0;
    if (!on_pred_) std::memcpy(&chosen, arguments.operands[0], sizeof(chosen));
    const size_t branch = std::min<size_t>(chosen, called_.size() - 1);
    called_[branch]->Run({arguments.operands + first_leaves_[branch], arguments.results,
                          arguments.scratch, arguments.workers});
  }

 private:
  bool on_pred_ = false;
  std::vector<int64_t> first_leaves_;
};

// Every array has its own part of the scratch memory.
class ComputationKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloComputation& computation, const Device& device) {
    std::vector<Slots> values(computation.id_limit());
    for (const HloInstruction* instruction : computation.instructions()) {
      Slots operands;
      for (const HloInstruction* operand : instruction->operands()) {
        const Slots& leaves = values[operand->id()];
        operands.insert(operands.end(), leaves.begin(), leaves.end());
      }
      XL_ASSIGN_OR_RETURN(values[instruction->id()],
                          Add(*instruction, std::move(operands), device));
    }
    for (const HloInstruction* parameter : computation.parameters()) {
      const Slots& leaves = values[parameter->id()];
      parameters_.insert(parameters_.end(), leaves.begin(), leaves.end());
    }
    results_ = values[computation.root()->id()];
    int64_t inner_bytes = 0;
    for (const Step& step : steps_)
      inner_bytes = std::max(inner_bytes, step.kernel->scratch_bytes());
    inner_scratch_ = ReserveScratch(inner_bytes);
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    for (size_t i = 0; i < parameters_.size(); ++i) {
      std::copy_n(arguments.operands[i], parameters_[i].bytes,
                  arguments.scratch + parameters_[i].offset);
    }
    for (const Step& step : steps_) RunStep(step, arguments);
    for (size_t i = 0; i < results_.size(); ++i) {
      std::copy_n(arguments.scratch + results_[i].offset, results_[i].bytes, arguments.results[i]);
    }
  }

 private:
  struct Slot {
    int64_t offset, bytes;
  };
  using Slots = std::vector<Slot>;
  struct Step {
    std::unique_ptr<Kernel> kernel;
    Slots slots;  // The operands, and then the results.
    size_t num_operands;
  };

  static KernelOr CompileStep(const HloInstruction& instruction, const Device& device) {
    switch (instruction.opcode()) {
      case HloOpcode::kConstant:
        return MakeKernel<ConstantKernel>(instruction);
      case HloOpcode::kWhile:
        return MakeKernel<WhileKernel>(instruction, device);
      case HloOpcode::kConditional:
        return MakeKernel<ConditionalKernel>(instruction, device);
      case HloOpcode::kCall:
        return CompileComputation(*instruction.to_apply(), device);
      default:
        return device.CompileKernel(instruction);
    }
  }

  absl::StatusOr<Slots> Add(const HloInstruction& instruction, Slots operands,
                            const Device& device) {
    const HloOpcode opcode = instruction.opcode();
    if (opcode == HloOpcode::kTuple || opcode == HloOpcode::kOptimizationBarrier ||
        opcode == HloOpcode::kAddDependency || opcode == HloOpcode::kGetTupleElement) {
      auto first = operands.begin();
      if (opcode == HloOpcode::kGetTupleElement) {
        first += instruction.operand(0)->shape().leaf_offset(instruction.tuple_index());
      }
      return Slots(first, first + instruction.shape().leaf_count());
    }
    Slots results;
    for (const Shape& leaf : instruction.shape().Leaves()) {
      results.push_back({ReserveScratch(leaf.byte_size()), leaf.byte_size()});
    }
    if (opcode == HloOpcode::kParameter || opcode == HloOpcode::kAfterAll) return results;
    XL_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel, CompileStep(instruction, device));
    const size_t num_operands = operands.size();
    operands.insert(operands.end(), results.begin(), results.end());
    steps_.push_back({std::move(kernel), std::move(operands), num_operands});
    return results;
  }

  void RunStep(const Step& step, const KernelArguments& arguments) const {
    std::byte** arrays = XL_STACK_ARRAY(std::byte*, step.slots.size());
    for (size_t i = 0; i < step.slots.size(); ++i) {
      arrays[i] = arguments.scratch + step.slots[i].offset;
    }
    step.kernel->Run({arrays, arrays + step.num_operands, arguments.scratch + inner_scratch_,
                      arguments.workers});
  }

  Slots parameters_, results_;
  std::vector<Step> steps_;
  int64_t inner_scratch_ = 0;
};

}  // namespace

KernelOr CompileComputation(const HloComputation& computation, const Device& device) {
  return MakeKernel<ComputationKernel>(computation, device);
}

}  // namespace xla_like::kernels
