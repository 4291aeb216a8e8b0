#include "xla_like/backends/gpu/cuda/compiler.h"

#include <memory>

#include "xla_like/backends/gpu/cuda/disk_cache.h"
#include "xla_like/core/status.h"

namespace xla_like::gpu {
namespace {

constexpr char kStandard[] = "--std=c++17";
constexpr char kNoContraction[] = "--fmad=false";

std::string Fetch(void* program, int (*get_size)(void*, size_t*), int (*get)(void*, char*)) {
  size_t bytes = 0;
  get_size(program, &bytes);
  std::string text(bytes, '\0');
  get(program, text.data());
  return text;
}

}  // namespace

absl::StatusOr<std::string> Compile(const std::string& source, int architecture) {
  XL_ASSIGN_OR_RETURN(const Nvrtc* nvrtc, Load<Nvrtc>());
  void* program = nullptr;
  if (nvrtc->nvrtcCreateProgram(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr) != 0) {
    return absl::InternalError("NVRTC cannot create a program");
  }
  const std::unique_ptr<void*, int (*)(void**)> owner(&program, nvrtc->nvrtcDestroyProgram);
  const std::string target = absl::StrCat("--gpu-architecture=sm_", architecture);
  const char* const options[] = {target.c_str(), kStandard, kNoContraction};
  if (nvrtc->nvrtcCompileProgram(program, std::size(options), options) != 0) {
    const std::string log =
        Fetch(program, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog);
    return absl::InternalError(absl::StrCat("NVRTC cannot compile a kernel: ", log.c_str()));
  }
  return Fetch(program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN);
}

absl::StatusOr<std::string> CompileCached(const std::string& source, int architecture) {
  XL_ASSIGN_OR_RETURN(const Nvrtc* nvrtc, Load<Nvrtc>());
  int major = 0, minor = 0;
  nvrtc->nvrtcVersion(&major, &minor);
  return FindOrMake(
      KernelCacheFolder(),
      absl::StrCat(major, ".", minor, " ", architecture, kStandard, kNoContraction, "\n", source),
      [&] { return Compile(source, architecture); });
}

}  // namespace xla_like::gpu
