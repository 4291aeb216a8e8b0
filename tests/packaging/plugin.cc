// A user's shared library, which says what registered itself when it was loaded.

#include <cstdio>
#include <string>

#include "xla_like/client.h"

constexpr char kOnlyFftwCanDoThis[] = R"(
HloModule m
ENTRY e {
  x = c64[1000003] parameter(0)
  ROOT y = c64[1000003] fft(x), fft_type=FFT, fft_length={1000003}
})";

extern "C" void Report() {
  for (const std::string& name : xla_like::RegisteredCollectives())
    std::printf("%s ", name.c_str());
  const absl::Status status = xla_like::Executable::Compile(kOnlyFftwCanDoThis).status();
  std::printf("| %s\n", status.ToString().c_str());
}
