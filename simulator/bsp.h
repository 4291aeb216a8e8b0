// Bulk-synchronous programs on nested machines: supersteps of even work, each ended by a barrier or
// an all-reduce.

#ifndef XLA_LIKE_SIMULATOR_BSP_H_
#define XLA_LIKE_SIMULATOR_BSP_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "xla_like/simulator/program/split.h"

namespace xla_like::simulator {

inline constexpr int kMaxBspRankBits = 24;

struct BspCase {
  int rank_bits = 20;  // There are 2^rank_bits ranks.
  int depth = 4;       // Levels of switches, from 1 (flat) to `rank_bits`.
  double supersteps = 1000;
  double work = 1e12;  // Operations, in all.
  double rate = 1e9;   // Operations a second, on a rank.
  int64_t bytes = 0;   // Of the all-reduce; 0 for a barrier.

  // A round among close ranks, and one across the whole machine. A level's latency lies between the
  // two, geometrically, by the logarithm of the ranks under one of its switches.
  double sync_seconds = 1e-6;
  double outer_sync_seconds = 1e-6;
  double cross_seconds = 5e-6;  // For going from one level to the next.
  // The same for bandwidth.
  double bytes_per_second = 1e10;
  double outer_bytes_per_second = 1e10;
  double latency_growth = 0;  // As in Network.
  bool switches_reduce = false;
  // A superstep lasts as long as its slowest rank, and each may straggle.
  double straggler_probability = 0, straggler_slowdown = 1;
};

struct BspTime {
  Split time;
  std::string group_sizes;  // From the outermost level in, as in "32x32".
  std::string algorithm;
};

// Builds the case's machine, and prices the runtime's logarithmic schedules on it.
absl::StatusOr<BspTime> PredictBsp(const BspCase& bsp);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_BSP_H_
