// Roots of unity, for transforms that are made of shorter ones.

#ifndef XLA_LIKE_HLO_LABELLED_TWIDDLES_H_
#define XLA_LIKE_HLO_LABELLED_TWIDDLES_H_

#include <cstdint>
#include <vector>

#include "xla_like/hlo/labelled/labelled_array.h"

namespace xla_like::labelled {

// Those up to the square root, ascending. The first is 1.
std::vector<int64_t> SmallDivisors(int64_t number);

// `modulus` * exp(2 pi i `turns`), computed from f64 and rounded once to the complex `type`.
LabelledArray Polar(LabelledArray turns, double modulus, ElementType type);

// Multiplies by `scale` * exp(2 pi i j k / `length`), where j counts along `whole` and k along
// `split`, of which `x` is block number `position`, an f64 scalar, of `peers`. A forward transform
// has a negative `length`.
void MultiplyByTwiddles(LabelledArray& x, Label whole, Label split, LabelledArray position,
                        int64_t peers, int64_t length, double scale);

}  // namespace xla_like::labelled

#endif  // XLA_LIKE_HLO_LABELLED_TWIDDLES_H_
