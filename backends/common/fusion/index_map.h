// Which element of an array each point of a loop's box refers to.

#ifndef XLA_LIKE_BACKENDS_COMMON_FUSION_INDEX_MAP_H_
#define XLA_LIKE_BACKENDS_COMMON_FUSION_INDEX_MAP_H_

#include <cstdint>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "xla_like/backends/common/elemental/graph.h"
#include "xla_like/hlo/shape.h"

namespace xla_like::kernels {

// A constant plus multiples of variables. A variable is a dimension of the box or, if negative, the
// complement of a node that gives an offset at run time.
struct AffineIndex {
  int64_t constant = 0;
  absl::InlinedVector<std::pair<int32_t, int64_t>, 1> terms;  // In order of variable.

  static AffineIndex OfNode(NodeId node) { return {0, {{~node, 1}}}; }
  void AddMultiple(const AffineIndex& other, int64_t factor);
  bool operator==(const AffineIndex&) const = default;
};

// An index for each dimension of an array.
using IndexMap = absl::InlinedVector<AffineIndex, 3>;

// A box of loop indices.
struct Box {
  Dims starts, sizes;

  // Its points, which a Graph numbers from zero.
  IndexMap Points() const;
};

// `strides` are those of the array that `index` points into.
Access AccessAt(const IndexMap& index, DimSpan strides, int32_t buffer, size_t box_rank);

// Whether each dimension of `from` is the product of neighbouring dimensions of `to`.
bool OnlySplitsDimensions(DimSpan from, DimSpan to);

// For a reshape that only splits dimensions: the index into `from`, given that into `to`.
IndexMap IndexBeforeReshape(DimSpan from, DimSpan to, const IndexMap& index);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_COMMON_FUSION_INDEX_MAP_H_
