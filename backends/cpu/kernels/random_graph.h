// Random graphs of the instructions that can be fused, with the results of a model that computes
// each element from its definition.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_RANDOM_GRAPH_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_RANDOM_GRAPH_H_

#include <string>
#include <vector>

#include "xla_like/hlo/literal.h"

namespace xla_like::kernels {

struct RandomFusion {
  std::string text;
  std::vector<Literal> arguments, expected;
};

RandomFusion MakeRandomFusion(int seed);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_RANDOM_GRAPH_H_
