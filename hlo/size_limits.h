// The largest inputs that are accepted, as docs/limits.md lists them. Code may rely on these, for
// recursion and against overflow.

#ifndef XLA_LIKE_HLO_SIZE_LIMITS_H_
#define XLA_LIKE_HLO_SIZE_LIMITS_H_

#include <cstdint>

namespace xla_like {

// Files. The first is for a module, as text or as a proto.
inline constexpr int64_t kMaxTextBytes = int64_t{1} << 30;
inline constexpr int64_t kMaxNpyHeaderBytes = 1 << 20;
inline constexpr int64_t kMaxCaseSettingsBytes = 1 << 20;
inline constexpr int64_t kMaxMachineBytes = 16 << 20;

// Shapes.
inline constexpr int kMaxRank = 64;
// Of one value, and of any one dimension, window, stride or padding.
inline constexpr int64_t kMaxShapeBytes = int64_t{1} << 48;
inline constexpr int kMaxTupleDepth = 64;
// With those of the tuples inside it.
inline constexpr int64_t kMaxTupleElements = 1'000'000;

// Modules.
// Instructions written as operands, and computations written as attributes.
inline constexpr int kMaxInlineDepth = 64;
// Computations that call computations.
inline constexpr int kMaxCallDepth = 256;
// These two, and kMaxTextBytes for the instructions' names, hold also once calls are inlined.
inline constexpr int64_t kMaxInstructions = 10'000'000;
// Operands, and the arrays of the tuples that instructions make, summed over all instructions.
inline constexpr int64_t kMaxValues = 50'000'000;

// Ranks.
// Replicas times partitions.
inline constexpr int64_t kMaxDevices = int64_t{1} << 20;
// In all of a module's distinct replica groups, which a short text can make large.
inline constexpr int64_t kMaxGroupIds = 16 * kMaxDevices;
// In the groups and shardings of a module, once each distinct one is spelled out for every device.
inline constexpr int64_t kMaxPlacedDevices = 64 * kMaxDevices;
// That one command or one process runs.
inline constexpr int kMaxLocalRanks = 1024;

// The arrays of one computation, before any share memory.
inline constexpr int64_t kMaxPlannedBytes = int64_t{1} << 60;

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_SIZE_LIMITS_H_
