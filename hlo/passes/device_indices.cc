#include "xla_like/hlo/passes/device_indices.h"

#include <algorithm>
#include <optional>

#include "xla_like/hlo/builder.h"

namespace xla_like {
namespace {

using enum HloOpcode;

// An index is evaluated once for each device, so these bound the cost of looking at one slice.
constexpr size_t kMaxIndexInstructions = 64;
constexpr int kMaxEvaluatedDevices = 1024;
constexpr int64_t kMaxIndexBytes = 8 * kMaxEvaluatedDevices;

// Appends what `x` is computed from, operands first. False unless that is only constants and ids.
bool CollectIndexCode(HloInstruction* x, size_t depth, std::vector<HloInstruction*>& code) {
  if (std::ranges::count(code, x) > 0) return true;
  const bool is_source =
      x->opcode() == kConstant || x->opcode() == kReplicaId || x->opcode() == kPartitionId;
  const bool is_kernel = IsElementwise(x->opcode()) || ClassOf(x->opcode()) == OpcodeClass::kLocal;
  if (!(is_source || is_kernel) || !x->called().empty() || !x->shape().is_array() ||
      x->shape().byte_size() > kMaxIndexBytes || depth + code.size() > kMaxIndexInstructions) {
    return false;
  }
  for (HloInstruction* operand : x->operands()) {
    if (!CollectIndexCode(operand, depth + 1, code)) return false;
  }
  code.push_back(x);
  return true;
}

std::optional<double> EvaluateOn(DeviceId device, const std::vector<HloInstruction*>& code,
                                 const PassContext& context) {
  HloModule scratch("index");
  HloBuilder builder(scratch, "index");
  std::vector<HloInstruction*> values;
  for (const HloInstruction* x : code) {
    HloOp op = x->op();
    for (HloInstruction*& operand : op.operands) {
      operand = values[std::ranges::find(code, operand) - code.begin()];
    }
    if (op.opcode == kReplicaId || op.opcode == kPartitionId) {
      values.push_back(builder.Splat(op.shape, op.opcode == kReplicaId
                                                   ? context.grid.ReplicaOf(device)
                                                   : context.grid.PartitionOf(device)));
    } else if (op.opcode == kConstant) {
      values.push_back(builder.Op(std::move(op)));
    } else {
      absl::StatusOr<Literal> value = context.evaluate(*builder.Op(std::move(op)));
      if (!value.ok()) return std::nullopt;
      values.push_back(builder.Constant(*std::move(value)));
    }
  }
  return values.back()->literal().GetDouble(0);
}

}  // namespace

bool DeviceIndices::available() const {
  return context_.evaluate && context_.grid.size() <= kMaxEvaluatedDevices;
}

const std::vector<double>& DeviceIndices::Of(HloInstruction* index) {
  const auto [entry, is_new] = values_.try_emplace(index);
  std::vector<double>& values = entry->second;
  std::vector<HloInstruction*> code;
  if (!is_new || !CollectIndexCode(index, 0, code)) return values;
  for (int device = 0; device < context_.grid.size(); ++device) {
    const std::optional<double> value = EvaluateOn(DeviceId(device), code, context_);
    if (!value) return values = {};
    values.push_back(*value);
  }
  return values;
}

}  // namespace xla_like
