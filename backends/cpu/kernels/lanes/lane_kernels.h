// The vector loops of which every elementwise computation is made: one operation over contiguous
// elements of one type.
//
// Arithmetic exists for the lane types only: s32, u32, s64, u64, f32 and f64. Other types are
// converted to those and back. A comparison gives a mask: all bits of a lane set, or none.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_LANES_LANE_KERNELS_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_LANES_LANE_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "xla_like/core/element_type.h"

namespace xla_like::kernels {

// Each has the meaning of its HLO namesake.
enum class LaneOp : uint8_t {
  // clang-format off
  kConvert,
  kSplat,        // Repeats one element over kSplatBytes.
  kPair,         // Puts a and b side by side, as the parts of a complex number.
  kMultiplyAdd,  // a * b + c, rounded twice.
  kAdd, kSubtract, kMultiply, kDivide, kRemainder, kMinimum, kMaximum,
  kEqual, kNotEqual, kLess, kLessEqual,
  kAnd, kOr, kXor, kSelect,
  // On integers. A right shift is arithmetic if the type is signed.
  kShiftLeft, kShiftRight, kRotateLeft,
  kCountLeadingZeros, kPopulationCount, kMultiplyHigh, kIntegerPower,
  // On floats.
  kFloor, kCeil, kRoundEven, kSqrt, kFusedMultiplyAdd,
  // On floats, and approximate: the last bits depend on the instruction set.
  kExp, kExp2, kExpm1, kLog, kLog1p, kLog2, kPower, kCbrt, kHypot, kErf,
  kSin, kCos, kTan, kAsin, kAcos, kAtan2, kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh,
  // clang-format on
};

constexpr bool IsApproximate(LaneOp op) { return op >= LaneOp::kExp; }

// One value, repeated over the widest vector.
inline constexpr int64_t kSplatBytes = 64;

// Sets out[i] = op(a[i], b[i], c[i]) for i below `count`; an op ignores the inputs it lacks. Bit n
// of `splats` says that input n of an op with several is a splat. `out` may be an input of
// its width.
using LaneKernel = void (*)(const std::byte* a, const std::byte* b, const std::byte* c,
                            std::byte* out, int64_t count, uint32_t splats);

// A kernel for single values has less overhead, and gives the same bits.
enum class Extent : uint8_t { kOneElement, kManyElements };

// Null where `op` is not defined on `type`.
LaneKernel FindExactKernel(LaneOp op, ElementType type, Extent extent);
LaneKernel FindApproximateKernel(LaneOp op, ElementType type);

// Converts between any two lane types, and between another real type and its LaneTypeOf. Floats
// saturate into integers, with NaN as 0. A pred becomes a mask and back.
LaneKernel FindConversionKernel(ElementType from, ElementType to, Extent extent);

inline LaneKernel FindLaneKernel(LaneOp op, ElementType type, ElementType result, Extent extent) {
  if (op == LaneOp::kConvert) return FindConversionKernel(type, result, extent);
  return IsApproximate(op) ? FindApproximateKernel(op, type) : FindExactKernel(op, type, extent);
}

// Sets out[r] to the fold of row r of a dense matrix that has at least one column.
using RowFold = void (*)(const std::byte* in, int64_t rows, int64_t columns, std::byte* out);

// For add, multiply, minimum, maximum, and, or and xor.
RowFold FindRowFold(LaneOp op, ElementType type);

// The type in which arithmetic on `type`, or on each of its complex parts, is done.
constexpr ElementType LaneTypeOf(ElementType type) {
  if (IsComplex(type)) return RealType(type);
  if (BitWidth(type) >= 32) return type;
  if (IsFloat(type)) return ElementType::kF32;
  return IsUnsigned(type) ? ElementType::kU32 : ElementType::kS32;
}

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_LANES_LANE_KERNELS_H_
