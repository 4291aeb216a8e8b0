// The arithmetic of transform lengths.

#ifndef XLA_LIKE_PROGRAMS_FFT_LENGTHS_H_
#define XLA_LIKE_PROGRAMS_FFT_LENGTHS_H_

#include <cstdint>

namespace xla_like::programs {

// The least product of 2, 3, 5 and 7 that is at least `length`.
int64_t NextFastLength(int64_t length);

}  // namespace xla_like::programs

#endif  // XLA_LIKE_PROGRAMS_FFT_LENGTHS_H_
