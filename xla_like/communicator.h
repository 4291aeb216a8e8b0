// Collectives alone, with no HLO and no gRPC. Link //xla_like:communicator.
//
//   CreateCollectives(name, options)  A backend: "threads", "shm", "tcp", "auto", "nccl" or yours.
//   Collectives                       Makes communicators, and the memory that they move fastest.
//   Communicator                      One rank's operations. Each returns a Future.
//   KeyValueStore                     Where processes meet: MakeFolderStore's, or yours.

#ifndef XLA_LIKE_COMMUNICATOR_H_
#define XLA_LIKE_COMMUNICATOR_H_

#include "xla_like/core/collectives.h"           // IWYU pragma: export
#include "xla_like/core/collectives_registry.h"  // IWYU pragma: export
#include "xla_like/core/communicator.h"          // IWYU pragma: export
#include "xla_like/core/folder_store.h"          // IWYU pragma: export
#include "xla_like/core/status.h"                // IWYU pragma: export
#include "xla_like/core/stored_operation.h"      // IWYU pragma: export

#endif  // XLA_LIKE_COMMUNICATOR_H_
