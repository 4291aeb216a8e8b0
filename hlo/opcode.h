// The operations of HLO that can be run, under XLA's names.

#ifndef XLA_LIKE_HLO_OPCODE_H_
#define XLA_LIKE_HLO_OPCODE_H_

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

// X(enumerator, name in HLO text, number of operands, class)
// clang-format off
#define XL_HLO_OPCODES(X) \
  X(kAbs, "abs", 1, kElementwise) \
  X(kAcos, "acos", 1, kElementwise) \
  X(kAcosh, "acosh", 1, kElementwise) \
  X(kAsin, "asin", 1, kElementwise) \
  X(kAsinh, "asinh", 1, kElementwise) \
  X(kAtanh, "atanh", 1, kElementwise) \
  X(kCbrt, "cbrt", 1, kElementwise) \
  X(kCeil, "ceil", 1, kElementwise) \
  X(kConvert, "convert", 1, kElementwise) \
  X(kCosh, "cosh", 1, kElementwise) \
  X(kCos, "cosine", 1, kElementwise) \
  X(kClz, "count-leading-zeros", 1, kElementwise) \
  X(kErf, "erf", 1, kElementwise) \
  X(kExp, "exponential", 1, kElementwise) \
  X(kExp2, "exp2", 1, kElementwise) \
  X(kExpm1, "exponential-minus-one", 1, kElementwise) \
  X(kFloor, "floor", 1, kElementwise) \
  X(kImag, "imag", 1, kElementwise) \
  X(kIsFinite, "is-finite", 1, kElementwise) \
  X(kLog, "log", 1, kElementwise) \
  X(kLog1p, "log-plus-one", 1, kElementwise) \
  X(kLog2, "log2", 1, kElementwise) \
  X(kLogistic, "logistic", 1, kElementwise) \
  X(kNegate, "negate", 1, kElementwise) \
  X(kNot, "not", 1, kElementwise) \
  X(kPopulationCount, "popcnt", 1, kElementwise) \
  X(kReal, "real", 1, kElementwise) \
  X(kReducePrecision, "reduce-precision", 1, kElementwise) \
  X(kRoundNearestAfz, "round-nearest-afz", 1, kElementwise) \
  X(kRoundNearestEven, "round-nearest-even", 1, kElementwise) \
  X(kRsqrt, "rsqrt", 1, kElementwise) \
  X(kSign, "sign", 1, kElementwise) \
  X(kSin, "sine", 1, kElementwise) \
  X(kSinh, "sinh", 1, kElementwise) \
  X(kSqrt, "sqrt", 1, kElementwise) \
  X(kTan, "tan", 1, kElementwise) \
  X(kTanh, "tanh", 1, kElementwise) \
  X(kAdd, "add", 2, kElementwise) \
  X(kAnd, "and", 2, kElementwise) \
  X(kAtan2, "atan2", 2, kElementwise) \
  X(kCompare, "compare", 2, kElementwise) \
  X(kComplex, "complex", 2, kElementwise) \
  X(kDivide, "divide", 2, kElementwise) \
  X(kMaximum, "maximum", 2, kElementwise) \
  X(kMinimum, "minimum", 2, kElementwise) \
  X(kMulhi, "mulhi", 2, kElementwise) \
  X(kMultiply, "multiply", 2, kElementwise) \
  X(kOr, "or", 2, kElementwise) \
  X(kPower, "power", 2, kElementwise) \
  X(kRemainder, "remainder", 2, kElementwise) \
  X(kShiftLeft, "shift-left", 2, kElementwise) \
  X(kShiftRightArithmetic, "shift-right-arithmetic", 2, kElementwise) \
  X(kShiftRightLogical, "shift-right-logical", 2, kElementwise) \
  X(kSubtract, "subtract", 2, kElementwise) \
  X(kXor, "xor", 2, kElementwise) \
  X(kClamp, "clamp", 3, kElementwise) \
  X(kFma, "fma", 3, kElementwise) \
  X(kSelect, "select", 3, kElementwise) \
  X(kBitcast, "bitcast", 1, kLocal) \
  X(kBitcastConvert, "bitcast-convert", 1, kLocal) \
  X(kBroadcast, "broadcast", 1, kLocal) \
  X(kCholesky, "cholesky", 1, kLocal) \
  X(kConcatenate, "concatenate", kVariadic, kLocal) \
  X(kConvolution, "convolution", 2, kLocal) \
  X(kCopy, "copy", 1, kLocal) \
  X(kCustomCall, "custom-call", kVariadic, kLocal) \
  X(kDot, "dot", 2, kLocal) \
  X(kDynamicSlice, "dynamic-slice", kVariadic, kLocal) \
  X(kDynamicUpdateSlice, "dynamic-update-slice", kVariadic, kLocal) \
  X(kFft, "fft", 1, kLocal) \
  X(kFusion, "fusion", kVariadic, kLocal) \
  X(kGather, "gather", 2, kLocal) \
  X(kIota, "iota", 0, kLocal) \
  X(kMap, "map", kVariadic, kLocal) \
  X(kPad, "pad", 2, kLocal) \
  X(kReduce, "reduce", kVariadic, kLocal) \
  X(kReduceWindow, "reduce-window", kVariadic, kLocal) \
  X(kReshape, "reshape", 1, kLocal) \
  X(kReverse, "reverse", 1, kLocal) \
  X(kRngBitGenerator, "rng-bit-generator", 1, kLocal) \
  X(kScatter, "scatter", kVariadic, kLocal) \
  X(kSelectAndScatter, "select-and-scatter", 3, kLocal) \
  X(kSlice, "slice", 1, kLocal) \
  X(kSort, "sort", kVariadic, kLocal) \
  X(kTopK, "topk", 1, kLocal) \
  X(kTranspose, "transpose", 1, kLocal) \
  X(kTriangularSolve, "triangular-solve", 2, kLocal) \
  X(kAddDependency, "add-dependency", 2, kStructural) \
  X(kAfterAll, "after-all", kVariadic, kStructural) \
  X(kCall, "call", kVariadic, kStructural) \
  X(kConditional, "conditional", kVariadic, kStructural) \
  X(kConstant, "constant", 0, kStructural) \
  X(kDomain, "domain", 1, kStructural) \
  X(kGetTupleElement, "get-tuple-element", 1, kStructural) \
  X(kOptimizationBarrier, "opt-barrier", 1, kStructural) \
  X(kParameter, "parameter", 0, kStructural) \
  X(kPartitionId, "partition-id", 0, kStructural) \
  X(kReplicaId, "replica-id", 0, kStructural) \
  X(kScan, "scan", kVariadic, kStructural) \
  X(kTuple, "tuple", kVariadic, kStructural) \
  X(kWhile, "while", 1, kStructural) \
  X(kAllGather, "all-gather", kVariadic, kCollective) \
  X(kAllReduce, "all-reduce", kVariadic, kCollective) \
  X(kAllToAll, "all-to-all", kVariadic, kCollective) \
  X(kCollectiveBroadcast, "collective-broadcast", kVariadic, kCollective) \
  X(kCollectivePermute, "collective-permute", kVariadic, kCollective) \
  X(kRaggedAllToAll, "ragged-all-to-all", 6, kCollective) \
  X(kReduceScatter, "reduce-scatter", kVariadic, kCollective) \
  X(kRecv, "recv", 1, kPointToPoint) \
  X(kRecvDone, "recv-done", 1, kPointToPoint) \
  X(kSend, "send", 2, kPointToPoint) \
  X(kSendDone, "send-done", 1, kPointToPoint) \
  X(kAllGatherDone, "all-gather-done", 1, kAsync) \
  X(kAllGatherStart, "all-gather-start", kVariadic, kAsync) \
  X(kAllReduceDone, "all-reduce-done", 1, kAsync) \
  X(kAllReduceStart, "all-reduce-start", kVariadic, kAsync) \
  X(kAsyncDone, "async-done", 1, kAsync) \
  X(kAsyncStart, "async-start", kVariadic, kAsync) \
  X(kAsyncUpdate, "async-update", 1, kAsync) \
  X(kCollectivePermuteDone, "collective-permute-done", 1, kAsync) \
  X(kCollectivePermuteStart, "collective-permute-start", kVariadic, kAsync) \
  X(kCopyDone, "copy-done", 1, kAsync) \
  X(kCopyStart, "copy-start", 1, kAsync)
// clang-format on

namespace xla_like {

enum class HloOpcode : uint8_t {
#define XL_ENUMERATOR(enumerator, name, arity, opcode_class) enumerator,
  XL_HLO_OPCODES(XL_ENUMERATOR)
#undef XL_ENUMERATOR
};

enum class OpcodeClass : uint8_t {
  // Operands have the result's dimensions, but for select's predicate and clamp's bounds, which
  // may be scalars.
  kElementwise,
  kLocal,  // Any other way to compute arrays from arrays within a rank.
  kStructural,
  kCollective,
  kPointToPoint,
  kAsync,  // Spellings that the required passes remove.
};

inline constexpr int kVariadic = -1;

struct OpcodeInfo {
  absl::string_view name;
  int arity;
  OpcodeClass opcode_class;
};

inline constexpr OpcodeInfo kOpcodes[] = {
#define XL_INFO(enumerator, name, arity, opcode_class) {name, arity, OpcodeClass::opcode_class},
    XL_HLO_OPCODES(XL_INFO)
#undef XL_INFO
};

constexpr const OpcodeInfo& InfoOf(HloOpcode opcode) { return kOpcodes[static_cast<int>(opcode)]; }
constexpr absl::string_view HloOpcodeName(HloOpcode opcode) { return InfoOf(opcode).name; }
constexpr OpcodeClass ClassOf(HloOpcode opcode) { return InfoOf(opcode).opcode_class; }
constexpr bool IsElementwise(HloOpcode op) { return ClassOf(op) == OpcodeClass::kElementwise; }
constexpr bool IsCollective(HloOpcode op) { return ClassOf(op) == OpcodeClass::kCollective; }
constexpr bool IsPointToPoint(HloOpcode op) { return ClassOf(op) == OpcodeClass::kPointToPoint; }

// What a `-start` opcode other than async-start starts. Any other opcode is returned as it is.
constexpr HloOpcode SynchronousOpcode(HloOpcode opcode) {
  switch (opcode) {
    case HloOpcode::kAllGatherStart:
      return HloOpcode::kAllGather;
    case HloOpcode::kAllReduceStart:
      return HloOpcode::kAllReduce;
    case HloOpcode::kCollectivePermuteStart:
      return HloOpcode::kCollectivePermute;
    case HloOpcode::kCopyStart:
      return HloOpcode::kCopy;
    default:
      return opcode;
  }
}

std::optional<HloOpcode> HloOpcodeFromName(absl::string_view name);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_OPCODE_H_
