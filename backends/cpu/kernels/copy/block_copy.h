// The vector loops under StridedCopy. Each copies a two-dimensional block.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_BLOCK_COPY_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_BLOCK_COPY_H_

#include <cstddef>
#include <cstdint>

namespace xla_like::kernels {

// Strides are in bytes. They may be negative, and those of the source may be zero.
struct CopyDimension {
  int64_t size;
  int64_t from_stride;
  int64_t to_stride;
};

using BlockCopy = void (*)(const std::byte* from, std::byte* to, const CopyDimension& rows,
                           const CopyDimension& columns);

// The best loop for these strides, which is right for any sizes. `width` is 1, 2, 4, 8 or 16.
BlockCopy SelectBlockCopy(int64_t width, const CopyDimension& rows, const CopyDimension& columns);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_BLOCK_COPY_H_
