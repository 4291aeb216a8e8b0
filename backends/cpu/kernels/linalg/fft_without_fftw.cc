// Takes the place of fft_with_fftw.cc in a build that must hold no GPL code.

#include "xla_like/backends/cpu/kernels/linalg/linalg.h"

namespace xla_like::kernels {

KernelOr CompileFft(const HloInstruction&) {
  return Unimplemented("fft needs FFTW, which this build leaves out (--define=fftw=no)");
}

}  // namespace xla_like::kernels
