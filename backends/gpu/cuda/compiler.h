// Compiles CUDA C++ with NVRTC.

#ifndef XLA_LIKE_BACKENDS_GPU_CUDA_COMPILER_H_
#define XLA_LIKE_BACKENDS_GPU_CUDA_COMPILER_H_

#include <cstddef>
#include <string>

#include "xla_like/backends/gpu/cuda/dynamic_library.h"

// clang-format off
#define XL_NVRTC_FUNCTIONS(F) \
  F(nvrtcVersion, int(int* major, int* minor)) \
  F(nvrtcCreateProgram, int(void** program, const char* source, const char* name, int, \
                            const char* const*, const char* const*)) \
  F(nvrtcDestroyProgram, int(void** program)) \
  F(nvrtcCompileProgram, int(void* program, int num_options, const char* const* options)) \
  F(nvrtcGetProgramLogSize, int(void* program, size_t* bytes)) \
  F(nvrtcGetProgramLog, int(void* program, char* log)) \
  F(nvrtcGetCUBINSize, int(void* program, size_t* bytes)) \
  F(nvrtcGetCUBIN, int(void* program, char* cubin))
// clang-format on

namespace xla_like::gpu {

struct Nvrtc {
  static constexpr char kFile[] = "libnvrtc.so.13";
  static constexpr char kProvider[] = "CUDA 13's NVRTC";

  XL_FUNCTION_TABLE(XL_NVRTC_FUNCTIONS)
};

// Machine code for an `architecture` such as 90. It needs no GPU, and is thread-safe. As on the
// CPU, a product and a sum are never contracted.
absl::StatusOr<std::string> Compile(const std::string& source, int architecture);

// The same through the user's cache folder, so that one process compiles for all.
absl::StatusOr<std::string> CompileCached(const std::string& source, int architecture);

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_CUDA_COMPILER_H_
