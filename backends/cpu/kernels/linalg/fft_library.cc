#include "xla_like/backends/cpu/kernels/linalg/fft_library.h"

#include <atomic>

#include "xla_like/backends/cpu/kernels/fft/chain_kernel.h"

namespace xla_like::kernels {
namespace {

constinit std::atomic<FftLibrary> registered = nullptr;

}  // namespace

void RegisterFftLibrary(FftLibrary library) { registered = library; }

KernelOr CompileFft(const HloInstruction& fft) {
  if (const FftLibrary library = registered) return library(fft);
  // Most lanes are idle here, or the transform would have been fused.
  KernelOr kernel = CompileFftChain(fft);
  XL_RETURN_IF_ERROR(WithContext(kernel.status(), "FFTW is not linked in"));
  return kernel;
}

}  // namespace xla_like::kernels
