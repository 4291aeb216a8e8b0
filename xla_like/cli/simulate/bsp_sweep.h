// `simulate --bsp`: flat against nested synchronisation, over lists of parameters.

#ifndef XLA_LIKE_CLI_SIMULATE_BSP_SWEEP_H_
#define XLA_LIKE_CLI_SIMULATE_BSP_SWEEP_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/cli/command.h"
#include "xla_like/cli/simulate/prediction_report.h"
#include "xla_like/simulator/bsp.h"

namespace xla_like::simulate {

class BspSweep {
 public:
  BspSweep();

  void DeclareFlags(Flags& flags);
  // The name of a flag that is not at its default, or empty.
  std::string ChangedFlag() const;
  // After parsing. `ranks` is a list too, or empty for the default. An error is wrong usage.
  absl::Status Parse(const std::string& ranks);

  absl::StatusOr<Findings> Run() const;

 private:
  std::vector<std::string> texts_;  // One for each parameter but the ranks.
  std::string depths_text_;
  bool switches_reduce_ = false;

  struct Point {
    simulator::BspCase bsp;
    std::string label;  // The values of the parameters that vary, but for the ranks.
    Json::Members json;
  };
  std::vector<Point> points_;
  std::vector<double> depths_;  // Empty for all.
};

}  // namespace xla_like::simulate

#endif  // XLA_LIKE_CLI_SIMULATE_BSP_SWEEP_H_
