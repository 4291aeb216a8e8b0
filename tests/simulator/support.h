// Small modules, and their predictions.

#ifndef XLA_LIKE_TESTS_SIMULATOR_SUPPORT_H_
#define XLA_LIKE_TESTS_SIMULATOR_SUPPORT_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "xla_like/core/test_support.h"
#include "xla_like/simulation.h"

namespace xla_like::simulator {

// `lines` are the entry's, and the last is its root. They may use the reducer `sum`, of f32.
inline std::string Module(int ranks, absl::string_view lines, absl::string_view computations = "") {
  return absl::StrCat("HloModule m, replica_count=", ranks,
                      "\nsum {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n"
                      " ROOT c = f32[] add(a, b)\n}\n",
                      computations, "\nENTRY main {\n", lines, "\n}");
}

// `bytes` is the larger of a rank's input and output. `groups` is empty for all the ranks.
inline std::string CollectiveModule(absl::string_view opcode, int ranks, int64_t bytes,
                                    absl::string_view groups = "", int group_size = 0) {
  const int64_t whole = bytes / 4, share = whole / (groups.empty() ? ranks : group_size);
  const bool reduces = opcode == "all-reduce" || opcode == "reduce-scatter";
  const bool whole_only = opcode == "all-reduce" || opcode == "collective-broadcast";
  return Module(
      ranks,
      absl::StrCat("x = f32[", opcode == "all-gather" ? share : whole, "] parameter(0)\n y = f32[",
                   opcode == "reduce-scatter" ? share : whole, "] ", opcode, "(x)",
                   reduces ? ", to_apply=sum" : "", whole_only ? "" : ", dimensions={0}",
                   groups.empty() ? "" : ", replica_groups=", groups));
}

inline absl::StatusOr<Prediction> TryPredict(const std::string& hlo, const Machine& machine,
                                             const PredictionOptions& options = {}) {
  XL_ASSIGN_OR_RETURN(const Executable executable, Executable::Compile(hlo, ForSimulation()));
  return Predict(executable.plan(), machine, options);
}

// These fail the test after an error.
template <typename T>
T Checked(const absl::StatusOr<T>& result) {
  XL_EXPECT_OK(result.status());
  return result.value_or(T());
}
inline Machine BuiltIn(const std::string& name) { return Checked(LoadMachine(name)); }
inline Prediction PredictionOf(const std::string& hlo, const Machine& machine,
                               const PredictionOptions& options = {}) {
  return Checked(TryPredict(hlo, machine, options));
}
inline double SecondsOf(const std::string& hlo, const Machine& machine,
                        const PredictionOptions& options = {}) {
  return PredictionOf(hlo, machine, options).time.total();
}

}  // namespace xla_like::simulator

#define EXPECT_WITHIN(actual, expected, part) EXPECT_NEAR(actual, expected, (expected) * (part))

#endif  // XLA_LIKE_TESTS_SIMULATOR_SUPPORT_H_
