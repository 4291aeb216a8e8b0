// Recognises the comparators that order elements by keys.

#ifndef XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_SORT_KEYS_H_
#define XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_SORT_KEYS_H_

#include <vector>

#include "xla_like/backends/common/elemental/element.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels {

struct SortKey {
  Expression value;  // An integer.
  bool descending;
};

// The keys of a sort or a top-k, given one element of each operand. Each breaks the ties of those
// before it. There are none unless the comparator is made of f(first) < f(second) or its reverse.
std::vector<SortKey> FindKeys(const HloInstruction& sort, Graph& graph,
                              absl::Span<const Element> elements);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_ELEMENTAL_SORT_KEYS_H_
