// Says in words what limits a program.

#ifndef XLA_LIKE_SIMULATOR_BOTTLENECK_H_
#define XLA_LIKE_SIMULATOR_BOTTLENECK_H_

#include <string>

#include "xla_like/simulator/prediction.h"

namespace xla_like::simulator {

// From the prediction's time and instructions.
std::string DescribeBottleneck(const Prediction& prediction);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_BOTTLENECK_H_
