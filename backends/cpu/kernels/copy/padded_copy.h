// A copy that surrounds and interleaves an array with a padding value.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_PADDED_COPY_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_PADDED_COPY_H_

#include "xla_like/backends/cpu/kernels/copy/strided_copy.h"
#include "xla_like/hlo/attributes.h"

namespace xla_like::kernels {

class PaddedCopy {
 public:
  // Reads an array with any strides, in bytes, and writes a dense one.
  PaddedCopy(int64_t width, DimSpan dims, DimSpan strides, const Padding& padding);

  const Dims& padded_dims() const { return padded_dims_; }

  void Run(const std::byte* from, const std::byte* padding_value, std::byte* to,
           Workers* workers) const {
    fill_.Run(padding_value, to, workers);
    copy_.Run(from + from_offset_, to + to_offset_, workers);
  }

 private:
  Dims padded_dims_;
  StridedCopy fill_;
  StridedCopy copy_;
  int64_t from_offset_ = 0;
  int64_t to_offset_ = 0;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_COPY_PADDED_COPY_H_
