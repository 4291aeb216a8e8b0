#include "xla_like/backends/gpu/kernels/codegen/operations.h"

#include "absl/strings/str_cat.h"
#include "xla_like/backends/gpu/cuda/element_source.h"
#include "xla_like/backends/gpu/kernels/codegen/kernel_source.h"

namespace xla_like::kernels::cuda {
namespace {

using absl::StrCat;

// The operations that the C library has for floats.
// clang-format off
constexpr std::pair<LaneOp, absl::string_view> kUnaryFunctions[] = {
    {LaneOp::kFloor, "floor"}, {LaneOp::kCeil, "ceil"},   {LaneOp::kRoundEven, "rint"},
    {LaneOp::kSqrt, "sqrt"},   {LaneOp::kExp, "exp"},     {LaneOp::kExp2, "exp2"},
    {LaneOp::kExpm1, "expm1"}, {LaneOp::kLog, "log"},     {LaneOp::kLog1p, "log1p"},
    {LaneOp::kLog2, "log2"},   {LaneOp::kCbrt, "cbrt"},   {LaneOp::kErf, "erf"},
    {LaneOp::kSin, "sin"},     {LaneOp::kCos, "cos"},     {LaneOp::kTan, "tan"},
    {LaneOp::kAsin, "asin"},   {LaneOp::kAcos, "acos"},   {LaneOp::kSinh, "sinh"},
    {LaneOp::kCosh, "cosh"},   {LaneOp::kTanh, "tanh"},   {LaneOp::kAsinh, "asinh"},
    {LaneOp::kAcosh, "acosh"}, {LaneOp::kAtanh, "atanh"},
};
// clang-format on

ElementType UnsignedOf(ElementType type) {
  return BitWidth(type) == 64 ? ElementType::kU64 : ElementType::kU32;
}

Formula Conversion(ElementType from, ElementType to) {
  const std::string target = StorageOf(to);
  if (from == ElementType::kPred) return {"-int32($0 != 0)", from, to};
  if (to == ElementType::kPred) return {"uint8($0 & 1)", from, to};
  if (IsNarrowFloat(from)) return {StrCat(gpu::ElementStruct(from), "::Load($0)"), from, to};
  if (BitWidth(to) < 32) return {StrCat(gpu::ElementStruct(to), "::Store($0)"), from, to};
  if (IsFloat(from) && IsInteger(to)) return {StrCat("Saturate<", target, ">($0)"), from, to};
  return {StrCat(target, "($0)"), from, to};
}

}  // namespace

// clang-format off
Formula FormulaOf(const Node& node) {
  const ElementType type = node.type, bits = UnsignedOf(type);
  const ElementType wrapping = IsFloat(type) ? type : bits;
  const auto in = [](ElementType view, std::string text) { return Formula{std::move(text), view, view}; };
  const auto call = [=](absl::string_view name, absl::string_view arguments) {
    return in(type, StrCat(name, type == ElementType::kF32 ? "f" : "", arguments));
  };
  const auto mask = [=](absl::string_view symbol) {
    return Formula{StrCat("-", StorageOf(bits), "($0 ", symbol, " $1)"), type, bits};
  };
  switch (node.op) {
    case LaneOp::kConvert: return Conversion(node.input_type, type);
    case LaneOp::kPair: return {"{$0, $1}", node.input_type, type};
    case LaneOp::kAdd: return in(wrapping, "$0 + $1");
    case LaneOp::kSubtract: return in(wrapping, "$0 - $1");
    case LaneOp::kMultiply: return in(wrapping, "$0 * $1");
    case LaneOp::kDivide: return in(type, IsFloat(type) ? "$0 / $1" : "Quotient($0, $1)");
    case LaneOp::kRemainder:
      return IsFloat(type) ? call("fmod", "($0, $1)") : in(type, "Remainder($0, $1)");
    case LaneOp::kMinimum: return in(type, StrCat("Min<", gpu::ElementStruct(type), ">($0, $1)"));
    case LaneOp::kMaximum: return in(type, StrCat("Max<", gpu::ElementStruct(type), ">($0, $1)"));
    case LaneOp::kEqual: return mask("==");
    case LaneOp::kNotEqual: return mask("!=");
    case LaneOp::kLess: return mask("<");
    case LaneOp::kLessEqual: return mask("<=");
    case LaneOp::kAnd: return in(bits, "$0 & $1");
    case LaneOp::kOr: return in(bits, "$0 | $1");
    case LaneOp::kXor: return in(bits, "$0 ^ $1");
    case LaneOp::kSelect: return in(bits, "$0 != 0 ? $1 : $2");
    case LaneOp::kShiftLeft: return in(bits, "ShiftLeft($0, $1)");
    case LaneOp::kShiftRight: return in(type, "ShiftRight($0, $1)");
    case LaneOp::kRotateLeft: return in(bits, "RotateLeft($0, $1)");
    case LaneOp::kCountLeadingZeros: return in(bits, "CountLeadingZeros($0)");
    case LaneOp::kPopulationCount: return in(bits, "PopulationCount($0)");
    case LaneOp::kMultiplyHigh: return in(type, "MultiplyHigh($0, $1)");
    case LaneOp::kIntegerPower: return in(type, "IntegerPower($0, $1)");
    case LaneOp::kFusedMultiplyAdd: return call("fma", "($0, $1, $2)");
    case LaneOp::kPower: return call("pow", "($0, $1)");
    case LaneOp::kHypot: return call("hypot", "($0, $1)");
    case LaneOp::kAtan2: return call("atan2", "($0, $1)");
    default: break;
  }
  for (const auto& [op, name] : kUnaryFunctions) {
    if (op == node.op) return call(name, "($0)");
  }
  return {};  // The rest appear only in the CPU's programs.
}

std::string BuiltInReducer(LaneOp op, ElementType type) {
  absl::string_view kind = "kSum";
  switch (op) {
    case LaneOp::kMultiply: kind = "kProduct"; break;
    case LaneOp::kMinimum: kind = "kMin"; break;
    case LaneOp::kMaximum: kind = "kMax"; break;
    case LaneOp::kAnd: kind = "kAnd"; break;
    case LaneOp::kOr: kind = "kOr"; break;
    case LaneOp::kXor: kind = "kXor"; break;
    default: break;
  }
  return StrCat("BuiltIn<", gpu::ElementStruct(type), ", Kind::", kind, ">");
}
// clang-format on

std::string Reinterpret(const std::string& value, ElementType from, ElementType to) {
  const std::string target = StorageOf(to);
  if (StorageOf(from) == target) return value;
  const auto is_float = [](ElementType type) { return IsFloat(type) && !IsNarrowFloat(type); };
  return is_float(from) || is_float(to) ? StrCat("BitCast<", target, ">(", value, ")")
                                        : StrCat(target, "(", value, ")");
}

}  // namespace xla_like::kernels::cuda
