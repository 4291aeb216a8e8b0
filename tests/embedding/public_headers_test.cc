// Each declaration here fails to compile if a public header brings in the library that has the
// name.

#include "xla_like/client.h"
#include "xla_like/communicator.h"
#include "xla_like/fft.h"

struct gloo;
struct google;
struct grpc;
struct hwy;
union CUstream_st;
union fftw_plan_s;
union ncclComm;

namespace xla_like::runtime {
union Step;  // Nor do they show what a plan is made of.
}  // namespace xla_like::runtime
