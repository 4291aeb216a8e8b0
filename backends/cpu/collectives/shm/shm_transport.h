// The transport of the threads and shm backends.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHM_TRANSPORT_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHM_TRANSPORT_H_

#include <memory>

#include "xla_like/backends/cpu/collectives/shm/collective_lane.h"
#include "xla_like/backends/cpu/collectives/shm/member.h"
#include "xla_like/backends/cpu/collectives/transport.h"

namespace xla_like::shm {

std::unique_ptr<Transport> MakeShmTransport(Membership membership, int rank,
                                            ShmAlgorithm algorithm);

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_SHM_TRANSPORT_H_
