#include "xla_like/backends/gpu/kernels/codegen/loop_writer.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla_like/backends/gpu/cuda/element_source.h"
#include "xla_like/backends/gpu/kernels/codegen/operations.h"

namespace xla_like::kernels::cuda {
namespace {

using absl::StrCat;

// Whether it makes a 16-bit float of a result whose NaN, on any processor, may have either sign.
bool RoundsArithmetic(const Loop& loop, const Node& node) {
  if (!node.is(LaneOp::kConvert) || !IsFloat(node.type) || BitWidth(node.type) != 16) return false;
  const Node& input = loop.nodes[node.inputs[0]];
  return input.kind == Node::Kind::kOp &&
         (IsApproximate(input.op) || (input.op >= LaneOp::kAdd && input.op <= LaneOp::kMaximum));
}

std::string ConstantText(const Node& node) {
  const ElementType bits = ByteWidth(node.type) == 8 ? ElementType::kU64 : ElementType::kU32;
  return Reinterpret(StrCat("0x", absl::Hex(node.bits), bits == ElementType::kU64 ? "ull" : "u"),
                     bits, node.type);
}

}  // namespace

LoopWriter::LoopWriter(KernelSource& source, const Loop& loop, Points points)
    : source_(source), loop_(loop), points_(std::move(points)), is_defined_(loop.nodes.size()) {
  for (const Node& node : loop.nodes) types_.push_back(node.type);
}

void LoopWriter::Provide(NodeId load, std::function<std::string(int)> value) {
  provided_[load] = std::move(value);
}

int LoopWriter::RunsOf(NodeId id) const {
  const bool varies = points_.team > 0 ? loop_.Varies(id, loop_.last()) : loop_.variations[id] != 0;
  return varies ? static_cast<int>(points_.runs.size()) : 1;
}

int LoopWriter::LanesOf(NodeId id) const {
  return loop_.Varies(id, points_.dimension) ? points_.width : 1;
}

std::string LoopWriter::NameOf(NodeId id, int run, int lane) const {
  return StrCat("v", id, "_", run % RunsOf(id), "_", lane % LanesOf(id));
}

std::string LoopWriter::Value(NodeId id, ElementType as, int run, int lane) const {
  return Reinterpret(NameOf(id, run, lane), types_[id], as);
}

std::string LoopWriter::Offset(const Access& access, int run, int lane) const {
  std::string offset =
      OffsetAt(points_.runs[run].coordinates, access.strides, OffsetType(loop_.Reach(access)));
  for (const auto& [node, stride] : access.shifts) {
    absl::StrAppend(&offset, " + ", Value(node, ElementType::kS64, run, lane), " * ", stride);
  }
  if (lane > 0) absl::StrAppend(&offset, " + ", lane * access.strides[points_.dimension]);
  return offset;
}

std::string LoopWriter::Address(size_t access, int run, int lane) {
  return StrCat(source_.Address(loop_.StartOf(access)), " + ",
                Offset(loop_.accesses[access], run, lane));
}

bool LoopWriter::IsVectorLoad(NodeId id) const {
  const Node& node = loop_.nodes[id];
  return node.kind == Node::Kind::kLoad && node.inputs[0] == kNoNode && points_.width > 1 &&
         !provided_.contains(id) &&
         loop_.IsVector(node.bits, node.type, points_.dimension, points_.width);
}

std::string LoopWriter::ComputeOp(NodeId id, int run, int lane) {
  const Node& node = loop_.nodes[id];
  if (const Node& input = loop_.nodes[node.inputs[0]]; node.op == LaneOp::kConvert &&
                                                       node.input_type == input.type &&
                                                       RoundsArithmetic(loop_, input)) {
    return StrCat(gpu::ElementStruct(input.type), "::Round(",
                  Value(input.inputs[0], node.type, run, lane), ")");
  }
  Formula formula = FormulaOf(node);
  if (RoundsArithmetic(loop_, node))
    formula.text = gpu::ElementStruct(node.type) + "::StoreAnyNan($0)";
  if (node.op == LaneOp::kDivide && node.type == ElementType::kF32 &&
      LanesOf(node.inputs[1]) < LanesOf(id)) {
    formula.text = "DivideByShared($0, $1)";
  }
  std::string inputs[3];
  for (int i = 0; i < 3 && node.inputs[i] != kNoNode; ++i) {
    inputs[i] = Value(node.inputs[i], formula.input, run, lane);
  }
  types_[id] = formula.result;
  return absl::Substitute(formula.text, inputs[0], inputs[1], inputs[2]);
}

std::string LoopWriter::Compute(NodeId id, int run, int lane) {
  const Node& node = loop_.nodes[id];
  if (node.kind == Node::Kind::kConstant) return ConstantText(node);
  if (node.kind == Node::Kind::kOp) return ComputeOp(id, run, lane);
  if (node.kind == Node::Kind::kIndex) {
    return StrCat(loop_.AccessOf(id).offset, "ll + ", Offset(loop_.AccessOf(id), run, lane));
  }
  if (const NodeId whole = node.inputs[0]; whole != kNoNode) {
    return StrCat(NameOf(whole, run, lane), id == whole + 1 ? ".real" : ".imag");
  }
  if (const auto given = provided_.find(id); given != provided_.end()) return given->second(lane);
  if (IsVectorLoad(id)) return StrCat("w", id, "_", run, ".at[", lane, "]");
  return StrCat("At<", StorageOf(node.type), ">(", Address(node.bits, run, lane), ")");
}

void LoopWriter::Define(NodeId id) {
  const Node& node = loop_.nodes[id];
  if (node.kind == Node::Kind::kRowFold) return DefineRowFold(id);
  for (int run = 0; run < RunsOf(id); ++run) {
    if (IsVectorLoad(id)) {
      source_.Add("const auto w$0_$1 = At<Vector<$2, $3>>($4);", id, run, StorageOf(node.type),
                  points_.width, Address(node.bits, run, 0));
    }
    for (int lane = 0; lane < LanesOf(id); ++lane) {
      const std::string value = Compute(id, run, lane);
      source_.Add("const $0 $1 = $2;", StorageOf(types_[id]), NameOf(id, run, lane), value);
    }
  }
}

void LoopWriter::DefineRowFold(NodeId id) {
  const Node& node = loop_.nodes[id];
  source_.Add("using R$0 = $1;\nauto fold$0 = R$0::Identity();", id,
              BuiltInReducer(node.op, node.type));
  for (int run = 0; run < points_.runs.size(); ++run) {
    for (int lane = 0; lane < points_.width; ++lane) {
      source_.Add("if ($1) fold$0 = R$0::Combine(fold$0, {$2});", id, points_.runs[run].guard,
                  Value(node.inputs[0], node.type, run, lane));
    }
  }
  source_.Add("const auto $1 = FoldTeam<R$0, $2, 1, $3>(fold$0).v0;", id, NameOf(id, 0, 0),
              points_.team, points_.threads);
}

void LoopWriter::Evaluate(absl::Span<const NodeId> nodes) {
  const std::vector<bool> is_needed = loop_.Closure(nodes);
  for (NodeId id = 0; id < is_needed.size(); ++id) {
    if (is_needed[id] && !is_defined_[id]) Define(id);
    if (is_needed[id]) is_defined_[id] = true;
  }
}

void LoopWriter::StoreRun(const kernels::Store& store, int run) {
  const ElementType type = loop_.nodes[store.value].type;
  const std::string& guard = points_.runs[run].guard;
  std::vector<std::string> values;
  values.reserve(points_.width);
  for (int lane = 0; lane < points_.width; ++lane)
    values.push_back(Value(store.value, type, run, lane));
  if (points_.team > 0 && loop_.accesses[store.access].strides.back() == 0) {
    if (run > 0) return;
    source_.Add("if ($0 && member == 0) At<$1>($2) = $3;", guard, StorageOf(type),
                Address(store.access, 0, 0), values[0]);
  } else if (loop_.IsVector(store.access, type, points_.dimension, points_.width)) {
    source_.Add("if ($0) At<Vector<$1, $2>>($3) = {{$4}};", guard, StorageOf(type), points_.width,
                Address(store.access, run, 0), absl::StrJoin(values, ", "));
  } else {
    for (int lane = 0; lane < points_.width; ++lane) {
      source_.Add("if ($0) At<$1>($2) = $3;", guard, StorageOf(type),
                  Address(store.access, run, lane), values[lane]);
    }
  }
}

void LoopWriter::Store() {
  std::vector<NodeId> needed;
  for (const kernels::Store& store : loop_.stores) {
    needed.push_back(store.value);
    for (const auto& shift : loop_.accesses[store.access].shifts) needed.push_back(shift.first);
  }
  Evaluate(needed);
  for (const kernels::Store& store : loop_.stores) {
    for (int run = 0; run < points_.runs.size(); ++run) StoreRun(store, run);
  }
}

}  // namespace xla_like::kernels::cuda
