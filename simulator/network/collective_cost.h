// An operation to price, and its price.

#ifndef XLA_LIKE_SIMULATOR_NETWORK_COLLECTIVE_COST_H_
#define XLA_LIKE_SIMULATOR_NETWORK_COLLECTIVE_COST_H_

#include <cstdint>
#include <string>
#include <vector>

#include "xla_like/core/operation.h"

namespace xla_like::simulator {

struct Request {
  OperationKind kind = OperationKind::kBarrier;
  int64_t count = 0;  // The elements in Operation::UnitBytes.
  int64_t width = 1;  // Of an element, in bytes.

  // Whether the larger of a rank's input and output has `count` elements for each rank.
  bool has_blocks() const {
    return kind == OperationKind::kAllGather || kind == OperationKind::kReduceScatter ||
           kind == OperationKind::kAllToAll;
  }
  // Of that buffer.
  double Bytes(int group_size) const {
    return 1.0 * count * width * (has_blocks() ? group_size : 1);
  }
};

// From the moment when all ranks begin until the last has finished, with the links otherwise idle.
struct CollectiveCost {
  double latency_seconds = 0;
  double bandwidth_seconds = 0;
  std::vector<double> busy_seconds;  // As Links::BusySeconds.
  int network = -1;                  // The one that binds; -1 if none is used.
  std::string algorithm;

  double seconds() const { return latency_seconds + bandwidth_seconds; }
};

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_NETWORK_COLLECTIVE_COST_H_
