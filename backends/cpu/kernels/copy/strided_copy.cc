#include "xla_like/backends/cpu/kernels/copy/strided_copy.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "xla_like/core/alignment.h"

namespace xla_like::kernels {
namespace {

constexpr int64_t kWidestElement = 16;

// Pieces of a parallel copy begin at multiples of this, which keeps transposed squares whole.
constexpr int64_t kPieceAlignment = 16;

bool IsContiguous(const CopyDimension& dim, int64_t width) {
  return dim.from_stride == width && dim.to_stride == width;
}

}  // namespace

// Puts the dimensions in the target's order, and merges those that follow on in both arrays.
void StridedCopy::Simplify(DimSpan dims, DimSpan from_strides, DimSpan to_strides) {
  Dimensions sorted;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] != 1) sorted.push_back({dims[i], from_strides[i], to_strides[i]});
  }
  std::sort(sorted.begin(), sorted.end(), [](const CopyDimension& a, const CopyDimension& b) {
    return std::abs(a.to_stride) > std::abs(b.to_stride);
  });
  for (const CopyDimension& dim : sorted) {
    if (!dims_.empty() && dims_.back().from_stride == dim.size * dim.from_stride &&
        dims_.back().to_stride == dim.size * dim.to_stride) {
      dims_.back() = {dims_.back().size * dim.size, dim.from_stride, dim.to_stride};
    } else {
      dims_.push_back(dim);
    }
  }
}

StridedCopy::StridedCopy(int64_t width, DimSpan dims, DimSpan from_strides, DimSpan to_strides)
    : bytes_(Product(dims) * width) {
  if (bytes_ == 0) {
    dims_.push_back({0, 0, 0});
  } else {
    Simplify(dims, from_strides, to_strides);
  }
  if (dims_.size() > 1 && IsContiguous(dims_.back(), width)) {
    const uint64_t run = dims_.back().size * width;
    if (run <= kWidestElement && std::has_single_bit(run)) {
      width = static_cast<int64_t>(run);
      dims_.pop_back();
    }
  }
  while (dims_.size() < 2) dims_.insert(dims_.begin(), {1, 0, 0});

  // A block that includes the dimension in which the source is contiguous uses whole cache lines.
  const auto columns = dims_.end() - 1;
  if (std::abs(columns->from_stride) > width) {
    const auto contiguous = std::find_if(
        dims_.begin(), columns, [=](const CopyDimension& dim) { return dim.from_stride == width; });
    if (contiguous != columns) std::rotate(contiguous, contiguous + 1, columns);
  }
  block_ = SelectBlockCopy(width, columns[-1], *columns);
}

void StridedCopy::RunNested(const std::byte* from, std::byte* to, const CopyDimension* dims,
                            size_t rank) const {
  if (rank == 2) return block_(from, to, dims[0], dims[1]);
  for (int64_t i = 0; i < dims->size; ++i) {
    RunNested(from + i * dims->from_stride, to + i * dims->to_stride, dims + 1, rank - 1);
  }
}

void StridedCopy::Run(const std::byte* from, std::byte* to, Workers* workers) const {
  const int64_t work = bytes_ / 4;
  if (workers == nullptr || work < 2 * kWorkPerThread) return Run(from, to);

  size_t shared = 0;
  for (size_t i = 1; i < dims_.size(); ++i) {
    const bool enough = dims_[shared].size >= kPieceAlignment * workers->num_threads();
    if (!enough && dims_[i].size > dims_[shared].size) shared = i;
  }
  const CopyDimension dim = dims_[shared];
  const int64_t groups = CeilDiv(dim.size, kPieceAlignment);
  ParallelFor(workers, groups, work / groups, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * kPieceAlignment;
    Dimensions piece = dims_;
    piece[shared].size = std::min(end * kPieceAlignment, dim.size) - first;
    RunNested(from + first * dim.from_stride, to + first * dim.to_stride, piece.data(),
              piece.size());
  });
}

}  // namespace xla_like::kernels
