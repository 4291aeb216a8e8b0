// The parts of cuBLAS and cuFFT that we call.

#ifndef XLA_LIKE_BACKENDS_GPU_CUDA_LIBRARIES_H_
#define XLA_LIKE_BACKENDS_GPU_CUDA_LIBRARIES_H_

#include <cstddef>
#include <cstdint>

#include "xla_like/backends/gpu/cuda/dynamic_library.h"

// clang-format off
#define XL_CUBLAS_FUNCTIONS(F) \
  F(cublasCreate_v2, int(void** handle)) \
  F(cublasDestroy_v2, int(void* handle)) \
  F(cublasGetStatusString, const char*(int status)) \
  F(cublasSetStream_v2, int(void* handle, void* stream)) \
  F(cublasSetWorkspace_v2, int(void* handle, void* workspace, size_t bytes)) \
  F(cublasSetMathMode, int(void* handle, int mode)) \
  F(cublasGemmStridedBatchedEx_64, int( \
      void* handle, int a_operation, int b_operation, int64_t m, int64_t n, int64_t k, \
      const void* alpha, const void* a, int a_type, int64_t a_leading, long long a_stride, \
      const void* b, int b_type, int64_t b_leading, long long b_stride, \
      const void* beta, void* c, int c_type, int64_t c_leading, long long c_stride, \
      int64_t batches, int compute_type, int algorithm))

#define XL_CUFFT_FUNCTIONS(F) \
  F(cufftCreate, int(int* plan)) \
  F(cufftDestroy, int(int plan)) \
  F(cufftSetAutoAllocation, int(int plan, int allocates)) \
  F(cufftMakePlanMany64, int( \
      int plan, int rank, long long* lengths, \
      long long* in_embedding, long long in_stride, long long in_distance, \
      long long* out_embedding, long long out_stride, long long out_distance, \
      int type, long long batches, size_t* work_bytes)) \
  F(cufftSetStream, int(int plan, void* stream)) \
  F(cufftSetWorkArea, int(int plan, void* work)) \
  F(cufftXtExec, int(int plan, void* in, void* out, int direction))
// clang-format on

namespace xla_like::gpu {

struct Cublas {
  static constexpr char kFile[] = "libcublas.so.13";
  static constexpr char kProvider[] = "CUDA 13's cuBLAS";

  enum Operation { kAsItIs = 0, kTransposed = 1 };
  enum Type { kF32 = 0, kF64 = 1, kF16 = 2, kC64 = 4, kC128 = 5, kBF16 = 14 };
  enum ComputeType { kComputeF32 = 68, kComputeF64 = 70, kComputeTF32 = 77 };
  static constexpr int kNoNarrowReduction = 16;
  static constexpr int kDefaultAlgorithm = -1;

  XL_FUNCTION_TABLE(XL_CUBLAS_FUNCTIONS)
};

struct Cufft {
  static constexpr char kFile[] = "libcufft.so.12";
  static constexpr char kProvider[] = "CUDA 13's cuFFT";

  enum Type { kC2C = 0x29, kR2C = 0x2a, kC2R = 0x2c };
  static constexpr int kDouble = 0x40;  // Added to a type.
  enum Direction { kForward = -1, kInverse = 1 };
  static constexpr int kOutOfMemory = 2;

  XL_FUNCTION_TABLE(XL_CUFFT_FUNCTIONS)
};

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_CUDA_LIBRARIES_H_
