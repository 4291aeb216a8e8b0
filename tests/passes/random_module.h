// Random integer programs, rich in what the passes look for.

#ifndef XLA_LIKE_TESTS_PASSES_RANDOM_MODULE_H_
#define XLA_LIKE_TESTS_PASSES_RANDOM_MODULE_H_

#include <cstdint>
#include <string>

namespace xla_like {

// For two to four devices, as replicas, partitions or both.
std::string RandomModuleText(uint32_t seed);

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_PASSES_RANDOM_MODULE_H_
