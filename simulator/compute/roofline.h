// What the local steps of a plan cost on one rank of a machine.

#ifndef XLA_LIKE_SIMULATOR_COMPUTE_ROOFLINE_H_
#define XLA_LIKE_SIMULATOR_COMPUTE_ROOFLINE_H_

#include <string>
#include <vector>

#include "xla_like/runtime/plan.h"

namespace xla_like::simulator {

class Machine;

// A step takes `latency_seconds`, and then as long as the busiest of its units and memories.
struct KernelCost {
  struct Use {
    double seconds = 0;
    std::string name;
  };

  double operations = 0;    // Without padding.
  double bytes = 0;         // Read and written, with the re-reads.
  double reread_bytes = 0;  // Because a product or an FFT does not fit on the chip.
  double latency_seconds = 0;
  Use unit;                                      // The busier one.
  Use home;                                      // The memory that holds the execution's arguments.
  Use other_memory;                              // The busiest of the others.
  double weight_seconds = 0;                     // The part of `home` that can be prefetched.
  const HloInstruction* unknown_work = nullptr;  // As in Work.
};

// A cost for each step of each routine; all zeros for a step that only communicates or controls.
// `home` indexes Machine::memories.
std::vector<std::vector<KernelCost>> PriceKernels(const runtime::Plan& plan, const Machine& machine,
                                                  int home);

// Of products of `type`, without padding.
double MatrixOpsPerSecond(const Machine& machine, ElementType type);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_COMPUTE_ROOFLINE_H_
