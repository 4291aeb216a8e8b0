#include "xla_like/runtime/distributed/job.h"

#include <cstdlib>

namespace xla_like {

std::string JobTokenFromEnvironment() {
  const char* token = std::getenv("XLA_LIKE_TOKEN");
  return token == nullptr ? "" : token;
}

}  // namespace xla_like
