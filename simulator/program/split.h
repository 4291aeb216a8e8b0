// A time, with what it was spent on.

#ifndef XLA_LIKE_SIMULATOR_PROGRAM_SPLIT_H_
#define XLA_LIKE_SIMULATOR_PROGRAM_SPLIT_H_

#include <array>

namespace xla_like::simulator {

// In seconds.
struct Split {
  double compute = 0;  // Kernels that a unit binds.
  double memory = 0;   // Kernels that a memory's bandwidth binds.
  double latency = 0;  // Hops, and starting kernels.
  double network = 0;  // Bytes on links.

  static constexpr std::array kParts = {&Split::compute, &Split::memory, &Split::latency,
                                        &Split::network};

  double bandwidth() const { return memory + network; }
  double total() const { return compute + memory + latency + network; }

  Split& Add(const Split& other, double times = 1) {
    for (double Split::*part : kParts) this->*part += other.*part * times;
    return *this;
  }
};

inline Split Later(const Split& a, const Split& b) { return b.total() > a.total() ? b : a; }

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_PROGRAM_SPLIT_H_
