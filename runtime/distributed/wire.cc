#include "xla_like/runtime/distributed/wire.h"

#include <grpc/grpc.h>

namespace xla_like::coordination {

void KeepGrpcRunning() {
  static std::once_flag once;
  std::call_once(once, grpc_init);
}

}  // namespace xla_like::coordination
