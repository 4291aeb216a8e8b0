// cuBLAS, by the definition of a matrix product.

#include <complex>

#include "xla_like/backends/gpu/cuda/libraries.h"
#include "xla_like/backends/gpu/double/fake_driver.h"
#include "xla_like/core/narrow_float.h"

namespace xla_like::gpu::fake {
namespace {

using Number = std::complex<double>;

struct Handle {
  void* stream = nullptr;
  bool has_workspace = false;
};

// A column-major batch.
class Matrices {
 public:
  Matrices(const void* data, int type, int operation, int64_t rows, int64_t columns,
           int64_t leading, int64_t stride, int64_t batches)
      : data_(const_cast<void*>(data)),
        type_(type),
        is_transposed_(operation == Cublas::kTransposed),
        leading_(leading),
        stride_(stride) {
    Require(leading >= (is_transposed_ ? columns : rows), "a leading dimension spans a column");
    const int64_t width = is_half() ? 2 : type == Cublas::kF32 ? 4 : type == Cublas::kC128 ? 16 : 8;
    RequireDeviceMemory(data, (Offset(batches - 1, rows - 1, columns - 1) + 1) * width);
  }

  Number Get(int64_t batch, int64_t row, int64_t column) const {
    const int64_t at = Offset(batch, row, column);
    if (is_half()) return DecodeNarrowFloat(half(), As<uint16_t>(at));
    if (type_ == Cublas::kF32) return As<float>(at);
    if (type_ == Cublas::kF64) return As<double>(at);
    return type_ == Cublas::kC64 ? Number(As<std::complex<float>>(at)) : As<Number>(at);
  }

  void Set(int64_t batch, int64_t row, int64_t column, Number value) const {
    const int64_t at = Offset(batch, row, column);
    if (is_half()) As<uint16_t>(at) = EncodeNarrowFloat(half(), value.real());
    if (type_ == Cublas::kF32) As<float>(at) = static_cast<float>(value.real());
    if (type_ == Cublas::kF64) As<double>(at) = value.real();
    if (type_ == Cublas::kC64) As<std::complex<float>>(at) = value;
    if (type_ == Cublas::kC128) As<Number>(at) = value;
  }

  bool is_half() const { return type_ == Cublas::kF16 || type_ == Cublas::kBF16; }
  bool is_complex() const { return type_ == Cublas::kC64 || type_ == Cublas::kC128; }

 private:
  template <typename T>
  T& As(int64_t at) const {
    return static_cast<T*>(data_)[at];
  }
  ElementType half() const {
    return type_ == Cublas::kF16 ? ElementType::kF16 : ElementType::kBF16;
  }
  int64_t Offset(int64_t batch, int64_t row, int64_t column) const {
    return batch * stride_ + (is_transposed_ ? row * leading_ + column : column * leading_ + row);
  }

  void* data_;
  int type_;
  bool is_transposed_;
  int64_t leading_, stride_;
};

}  // namespace

extern "C" {

int cublasCreate_v2(void** handle) {
  RequireContext();
  return *handle = new Handle, 0;
}
int cublasDestroy_v2(void* handle) { return delete static_cast<Handle*>(handle), 0; }
const char* cublasGetStatusString(int) { return "an error of the double"; }
int cublasSetStream_v2(void* handle, void* stream) {
  return *static_cast<Handle*>(handle) = {stream}, 0;
}
int cublasSetMathMode(void*, int) { return 0; }

int cublasSetWorkspace_v2(void* handle, void* workspace, size_t bytes) {
  RequireDeviceMemory(workspace, bytes);
  return static_cast<Handle*>(handle)->has_workspace = true, 0;
}

int cublasGemmStridedBatchedEx_64(void* handle, int a_operation, int b_operation, int64_t m,
                                  int64_t n, int64_t k, const void* alpha, const void* a,
                                  int a_type, int64_t a_leading, long long a_stride, const void* b,
                                  int b_type, int64_t b_leading, long long b_stride,
                                  const void* beta, void* c, int c_type, int64_t c_leading,
                                  long long c_stride, int64_t batches, int compute_type, int) {
  RequireContext();
  const Handle& blas = *static_cast<Handle*>(handle);
  Require(blas.has_workspace || !IsCapturing(blas.stream), "a captured product has a workspace");
  const Matrices left(a, a_type, a_operation, m, k, a_leading, a_stride, batches);
  const Matrices right(b, b_type, b_operation, k, n, b_leading, b_stride, batches);
  const Matrices result(c, c_type, Cublas::kAsItIs, m, n, c_leading, c_stride, batches);
  const bool is_wide = compute_type == Cublas::kComputeF64;
  Require(a_type == b_type && (c_type == a_type || (left.is_half() && c_type == Cublas::kF32)) &&
              is_wide == (a_type == Cublas::kF64 || a_type == Cublas::kC128),
          "a product has types that cuBLAS lists");
  const auto factor = [=](const void* at) {
    return is_wide ? *static_cast<const double*>(at) : *static_cast<const float*>(at);
  };
  Enqueue(blas.stream, [=, scale = factor(alpha), kept = factor(beta)] {
    for (int64_t at = 0; at < batches * m * n; ++at) {
      const int64_t batch = at / (m * n), row = at % m, column = at / m % n;
      Number sum = 0;
      for (int64_t i = 0; i < k; ++i) {
        const Number x = left.Get(batch, row, i), y = right.Get(batch, i, column);
        sum += left.is_complex() ? x * y : x.real() * y.real();
      }
      result.Set(batch, row, column,
                 kept == 0 ? scale * sum : scale * sum + kept * result.Get(batch, row, column));
    }
  });
  return 0;
}

}  // extern "C"

}  // namespace xla_like::gpu::fake
