// Which memory holds each value of a plan.

#ifndef XLA_LIKE_SIMULATOR_COMPUTE_RESIDENCE_H_
#define XLA_LIKE_SIMULATOR_COMPUTE_RESIDENCE_H_

#include <map>
#include <tuple>
#include <vector>

#include "xla_like/runtime/plan.h"

namespace xla_like::simulator {

class Machine;

// Follows one routine's steps in order. Memories are indexes into Machine::memories.
class Residence {
 public:
  // `weights` says for each parameter whether it is an argument of the execution that nothing has
  // changed. Those lie in the memory `home`.
  Residence(const Machine& machine, const runtime::Routine& routine, std::vector<bool> weights,
            int home);

  bool IsWeight(runtime::ValueId id) const;
  // Where a step that moves `step_bytes` in all finds or leaves the value.
  int MemoryOf(runtime::ValueId id, double step_bytes) const;
  void Touch(runtime::ValueId id, double bytes);

 private:
  using Address = std::tuple<runtime::Space, int32_t, int64_t>;
  Address AddressOf(runtime::ValueId id) const;

  const Machine& machine_;
  const runtime::Routine& routine_;
  const std::vector<bool> weights_;
  const int home_;
  double footprint_;
  double bytes_touched_ = 0;
  std::map<Address, double> touched_at_;  // `bytes_touched_` at the last use.
};

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_COMPUTE_RESIDENCE_H_
