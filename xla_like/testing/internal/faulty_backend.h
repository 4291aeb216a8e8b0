// Any backend, as one rank sees it through a FaultInjector.

#ifndef XLA_LIKE_TESTING_INTERNAL_FAULTY_BACKEND_H_
#define XLA_LIKE_TESTING_INTERNAL_FAULTY_BACKEND_H_

#include <memory>

#include "xla_like/core/collectives.h"
#include "xla_like/testing/internal/fault_injector.h"

namespace xla_like::test::internal {

std::unique_ptr<Collectives> MakeFaultyBackend(std::shared_ptr<Collectives> backend,
                                               std::shared_ptr<FaultInjector> injector);

}  // namespace xla_like::test::internal

#endif  // XLA_LIKE_TESTING_INTERNAL_FAULTY_BACKEND_H_
