#include "xla_like/simulator/program/rank_clock.h"

#include <algorithm>

namespace xla_like::simulator {

void RankClock::RunKernel(const KernelCost& cost, double stretch, double weight,
                          StepTotals& totals) {
  const KernelCost::Use& rest =
      cost.unit.seconds >= cost.other_memory.seconds ? cost.unit : cost.other_memory;
  const double excess = std::max(0.0, cost.home.seconds - rest.seconds);
  const double saved = std::min({prefetched_, cost.weight_seconds, excess});
  const KernelCost::Use& limit = saved < excess ? cost.home : rest;
  const double seconds = rest.seconds + excess - saved;
  Split time{.latency = cost.latency_seconds};
  (&limit == &cost.unit ? time.compute : time.memory) = seconds;
  now_.Add(time, stretch);
  Idle(time.total() - cost.home.seconds);
  totals.kernel.Add(time, stretch * weight);
  totals.prefetched_seconds += saved * weight;
  totals.limit = &limit.name;
}

Split RankClock::ReserveLinks(const CollectiveCost& cost) {
  links_free_at_.resize(std::max(links_free_at_.size(), cost.busy_seconds.size()));
  const double now = now_.total();
  double delay = 0;
  for (size_t link = 0; link < cost.busy_seconds.size(); ++link) {
    if (cost.busy_seconds[link] == 0) continue;
    links_free_at_[link] = std::max(links_free_at_[link], now) + cost.busy_seconds[link];
    delay = std::max(delay, links_free_at_[link] - now - cost.seconds());
  }
  return Split(now_).Add({.network = delay});
}

double RankClock::WaitUntil(const Split& time) {
  const double waited = std::max(0.0, time.total() - now_.total());
  now_ = Later(now_, time);
  Idle(waited);
  return waited;
}

void RankClock::Repeat(const Split& mark, double times) {
  const double skipped = (now_.total() - mark.total()) * times;
  // A part can shrink when the critical path moves to another rank.
  Split growth;
  for (double Split::*part : Split::kParts) growth.*part = std::max(0.0, now_.*part - mark.*part);
  if (growth.total() > 0) now_.Add(growth, skipped / growth.total());
  for (double& free_at : links_free_at_) free_at += free_at > mark.total() ? skipped : 0;
}

void RankClock::Idle(double seconds) {
  prefetched_ = std::clamp(prefetched_ + seconds, 0.0, prefetch_limit_);
}

}  // namespace xla_like::simulator
