// Compares a result with the expected one.

#ifndef XLA_LIKE_IO_ARRAY_COMPARISON_H_
#define XLA_LIKE_IO_ARRAY_COMPARISON_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "xla_like/hlo/shape.h"

namespace xla_like {

// Floats pass if they are equal, both NaN, or finite with |got - want| <= absolute + relative *
// |want|. Integers and preds must be equal.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// Such as "at [1,2]: got 3, expected 4 (5 of 6 elements differ)". Empty if all elements pass.
std::optional<std::string> DescribeMismatch(const Shape& shape, const std::byte* got,
                                            const std::byte* want, Tolerance tolerance);

// One element of an array, as HLO text spells it.
std::string ElementText(ElementType type, const std::byte* array, int64_t index);

}  // namespace xla_like

#endif  // XLA_LIKE_IO_ARRAY_COMPARISON_H_
