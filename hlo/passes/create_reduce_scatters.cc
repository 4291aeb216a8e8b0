#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/passes/passes.h"
#include "xla_like/hlo/passes/rewriting.h"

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

// The one operand of an elementwise instruction that is not the same everywhere, or null.
HloInstruction* VaryingOperand(const HloInstruction& x) {
  if (!IsElementwise(x.opcode())) return nullptr;
  HloInstruction* varying = nullptr;
  for (HloInstruction* operand : x.operands()) {
    if (operand->shape().is_scalar() || IsScalarBroadcast(*operand)) continue;
    if (varying != nullptr) return nullptr;
    varying = operand;
  }
  return varying;
}

class Creator {
 public:
  explicit Creator(const PassContext& context) : context_(context) {}

  // Between the two there may be elementwise steps, such as a mean's division.
  absl::Status Visit(HloInstruction* slice) {
    std::vector<const HloInstruction*> steps;
    HloInstruction* source = slice->operand(0);
    for (; source != nullptr && HasOneUse(*source) && source->opcode() != kAllReduce;
         source = VaryingOperand(*source)) {
      steps.push_back(source);
    }
    if (source == nullptr || !HasOneUse(*source)) return absl::OkStatus();
    XL_ASSIGN_OR_RETURN(const auto groups, ExpandGroups(*source, context_.grid));
    const std::optional<int64_t> dim = ScatteredDim(*slice, groups);
    if (!dim) return absl::OkStatus();

    HloOp op = source->op();
    op.opcode = kReduceScatter;
    op.dimensions = {*dim};
    op.shape = slice->shape().WithType(op.shape.type());
    source->Reset(std::move(op));
    HloBuilder builder(slice);
    HloInstruction* part = source;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step)
      part = Redo(builder, **step, part);
    Substitute(slice, part);
    return builder.status();
  }

 private:
  static HloInstruction* Redo(HloBuilder& builder, const HloInstruction& step,
                              HloInstruction* part) {
    HloOp op = step.op();
    for (HloInstruction*& operand : op.operands) {
      if (operand->shape().is_scalar()) continue;
      operand = IsScalarBroadcast(*operand)
                    ? builder.Broadcast(operand->operand(0), part->shape().dims())
                    : part;
    }
    return builder.Op(std::move(op));
  }

  // The dimension along which each rank of each group takes its own share.
  std::optional<int64_t> ScatteredDim(const HloInstruction& slice,
                                      const std::vector<CliqueKey>& groups) {
    const Shape& whole = slice.operand(0)->shape();
    const Dims& sizes = slice.shape().dims();
    const int64_t dim = std::ranges::mismatch(sizes, whole.dims()).in1 - sizes.begin();
    if (dim == whole.rank() || whole.WithDim(dim, sizes[dim]) != slice.shape()) return std::nullopt;
    const std::vector<double>& starts = StartsOf(slice.operand(dim + 1));
    for (const CliqueKey& group : groups) {
      if (starts.empty() || whole.dim(dim) != sizes[dim] * group.size()) return std::nullopt;
      for (int rank = 0; rank < group.size(); ++rank) {
        const double start = starts[group.devices()[rank].value()];
        if (std::clamp<double>(start, 0, whole.dim(dim) - sizes[dim]) != rank * sizes[dim]) {
          return std::nullopt;
        }
      }
    }
    return dim;
  }

  // For each device. Empty if the index is not known before the run.
  const std::vector<double>& StartsOf(HloInstruction* index) {
    const auto [entry, is_new] = starts_.try_emplace(index);
    std::vector<double>& starts = entry->second;
    std::vector<HloInstruction*> code;
    if (!is_new || !CollectIndexCode(index, 0, code)) return starts;
    for (int device = 0; device < context_.grid.size(); ++device) {
      const std::optional<double> start = EvaluateOn(DeviceId(device), code, context_);
      if (!start) return starts = {};
      starts.push_back(*start);
    }
    return starts;
  }

  const PassContext& context_;
  absl::flat_hash_map<const HloInstruction*, std::vector<double>> starts_;
};

}  // namespace

absl::Status CreateReduceScatters(HloModule& module, const PassContext& context) {
  if (!context.evaluate || context.grid.size() > kMaxEvaluatedDevices) return absl::OkStatus();
  const Effects effects(module);
  Creator creator(context);
  for (HloComputation* computation : module.Computations()) {
    if (effects.IsConditional(*computation)) continue;
    for (HloInstruction* x : computation->instructions()) {
      if (x->opcode() == kDynamicSlice) XL_RETURN_IF_ERROR(creator.Visit(x));
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_like
