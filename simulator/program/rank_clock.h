// One simulated rank's time, and the state of its memory and links.

#ifndef XLA_LIKE_SIMULATOR_PROGRAM_RANK_CLOCK_H_
#define XLA_LIKE_SIMULATOR_PROGRAM_RANK_CLOCK_H_

#include <vector>

#include "xla_like/simulator/program/plan_run.h"

namespace xla_like::simulator {

class RankClock {
 public:
  explicit RankClock(const RunSettings& settings)
      : now_{.latency = settings.execution_seconds}, prefetch_limit_(settings.prefetch_seconds) {}

  const Split& now() const { return now_; }

  // Takes `stretch` times as long as `cost` says, and adds `weight` such calls to `totals`.
  void RunKernel(const KernelCost& cost, double stretch, double weight, StepTotals& totals);

  // When an operation that is issued now could begin, so as to end after the rank's links have
  // carried the earlier ones' bytes and its own.
  Split ReserveLinks(const CollectiveCost& cost);

  // Returns how long that was.
  double WaitUntil(const Split& time);

  // Lets all that has happened since `mark` happen `times` more times.
  void Repeat(const Split& mark, double times);

 private:
  void Idle(double seconds);

  Split now_;
  std::vector<double> links_free_at_;
  // The arguments' memory has had this long to load weights ahead of their kernels.
  double prefetched_ = 0;
  double prefetch_limit_;
};

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_PROGRAM_RANK_CLOCK_H_
