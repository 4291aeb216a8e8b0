// Follows the integers that steer loops and branches: constants, counters and rank numbers.

#ifndef XLA_LIKE_SIMULATOR_PROGRAM_SCALARS_H_
#define XLA_LIKE_SIMULATOR_PROGRAM_SCALARS_H_

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/hlo/module.h"

namespace xla_like::simulator {

// A leaf of a value. Only an integer or pred with one element can be known.
struct Scalar {
  int64_t value = 0;
  bool known = false;
  bool varies_by_rank = false;
};
using Scalars = absl::InlinedVector<Scalar, 1>;

// What one rank knows of every instruction in one call of a computation.
class ScalarValues {
 public:
  // `parameters` has the leaves of all the parameters.
  ScalarValues(const HloComputation& computation, const Scalars& parameters, DeviceGrid grid,
               DeviceId device);

  const Scalars& Of(const HloInstruction& instruction) const { return values_[instruction.id()]; }

 private:
  Scalars Evaluate(const HloInstruction& instruction) const;
  Scalars OperandLeaves(const HloInstruction& instruction) const;

  DeviceGrid grid_;
  DeviceId device_;
  std::vector<Scalars> values_;
};

// The leaves of the computation's result.
Scalars EvaluateScalars(const HloComputation& computation, const Scalars& parameters,
                        DeviceGrid grid, DeviceId device);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_PROGRAM_SCALARS_H_
