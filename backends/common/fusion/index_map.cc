#include "xla_like/backends/common/fusion/index_map.h"

#include <algorithm>

namespace xla_like::kernels {

void AffineIndex::AddMultiple(const AffineIndex& other, int64_t factor) {
  constant += other.constant * factor;
  for (const auto& [variable, multiple] : other.terms) {
    const auto place = std::find_if(terms.begin(), terms.end(),
                                    [v = variable](const auto& term) { return term.first >= v; });
    if (place != terms.end() && place->first == variable) {
      place->second += multiple * factor;
    } else {
      terms.insert(place, {variable, multiple * factor});
    }
  }
}

IndexMap Box::Points() const {
  IndexMap points(sizes.size());
  for (int32_t i = 0; i < sizes.size(); ++i) {
    points[i].constant = starts[i];
    if (sizes[i] > 1) points[i].terms.emplace_back(i, 1);
  }
  return points;
}

Access AccessAt(const IndexMap& index, DimSpan strides, int32_t buffer, size_t box_rank) {
  Access access = {.buffer = buffer, .strides = Dims(box_rank, 0)};
  for (size_t i = 0; i < index.size(); ++i) {
    access.offset += index[i].constant * strides[i];
    for (const auto& [variable, multiple] : index[i].terms) {
      if (variable >= 0) {
        access.strides[variable] += multiple * strides[i];
      } else {
        access.shifts.emplace_back(~variable, multiple * strides[i]);
      }
    }
  }
  return access;
}

bool OnlySplitsDimensions(DimSpan from, DimSpan to) {
  size_t next = 0;
  for (const int64_t size : from) {
    int64_t covered = 1;
    while (covered < size && next < to.size()) covered *= to[next++];
    if (covered != size) return false;
  }
  return true;
}

IndexMap IndexBeforeReshape(DimSpan from, DimSpan to, const IndexMap& index) {
  IndexMap before(from.size());
  size_t next = 0;
  for (size_t i = 0; i < from.size(); ++i) {
    for (int64_t stride = from[i]; stride > 1; ++next) {
      stride /= to[next];
      if (to[next] > 1) before[i].AddMultiple(index[next], stride);
    }
  }
  return before;
}

}  // namespace xla_like::kernels
