// The tests that every backend passes, for anyone's own Collectives and Communicator.

#ifndef XLA_LIKE_TESTING_CONFORMANCE_H_
#define XLA_LIKE_TESTING_CONFORMANCE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "xla_like/testing/job.h"

namespace xla_like::test {

// What a backend may do without. The tests of one that it lacks are reported as skipped, and the
// others keep clear of it.
enum class Ability : uint8_t {
  kSendRecv,
  kRaggedAllToAll,
  kStridedBuffers,
  // Every element type and built-in kind, with the contract's rounding, NaNs and zeros. Without it,
  // the suite reduces only sums of u32 and f32.
  kAllReductions,
  kCustomReductions,
  kReproducible,        // CollectivesOptions::reproducible.
  kBackgroundProgress,  // Work finishes, and callbacks run, with nobody waiting or polling.
  kMismatchReports,     // Ranks that disagree get MismatchError and its like.
  kStandIns,            // CallOptions::stands_for.
  kTimeouts,
  kLossReports,  // Ranks that wait for one that has left or died fail, and name it.
};

struct ConformanceOptions {
  // These five are as in Job.
  std::string backend;
  CollectivesFactory factory;
  std::optional<RanksAs> ranks_as;
  decltype(Job::prepare_process) prepare_process;
  absl::Duration timeout = absl::Minutes(1);

  std::vector<Ability> lacks;
  // What needs more ranks is skipped.
  int max_ranks = 64;
};

// What the macro calls. Each test calls `options` as it starts.
bool RegisterConformanceSuite(const char* name, const std::function<ConformanceOptions()>& options,
                              const char* file, int line);

}  // namespace xla_like::test

// Defines the test suite `name`, outside any function:
//   XL_CONFORMANCE_SUITE(Mine, {.backend = "mine", .lacks = {Ability::kRaggedAllToAll}});
#define XL_CONFORMANCE_SUITE(name, ...)                                                          \
  [[maybe_unused]] static const bool xl_conformance_##name =                                     \
      ::xla_like::test::RegisterConformanceSuite(                                                \
          #name, []() -> ::xla_like::test::ConformanceOptions { return __VA_ARGS__; }, __FILE__, \
          __LINE__)

#endif  // XLA_LIKE_TESTING_CONFORMANCE_H_
