// Takes the place of fft_with_fftw.cc in a build that must hold no GPL code.

#include "xla_like/backends/cpu/kernels/fft/chain_kernel.h"
#include "xla_like/backends/cpu/kernels/linalg/linalg.h"

namespace xla_like::kernels {

// Most lanes are idle here, or the transform would have been fused.
KernelOr CompileFft(const HloInstruction& fft) {
  KernelOr kernel = CompileFftChain(fft);
  XL_RETURN_IF_ERROR(WithContext(kernel.status(), "this build has --define=fftw=no"));
  return kernel;
}

}  // namespace xla_like::kernels
