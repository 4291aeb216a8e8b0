// The arithmetic of transform lengths.

#ifndef XLA_LIKE_PROGRAMS_FFT_LENGTHS_H_
#define XLA_LIKE_PROGRAMS_FFT_LENGTHS_H_

#include <cstdint>
#include <vector>

namespace xla_like::programs {

// The least product of 2, 3, 5 and 7 that is at least `length`.
int64_t NextFastLength(int64_t length);

// Those up to the square root, ascending. The first is 1.
std::vector<int64_t> SmallDivisors(int64_t number);

}  // namespace xla_like::programs

#endif  // XLA_LIKE_PROGRAMS_FFT_LENGTHS_H_
