// The roofline and the scaling plots of a prediction.

#ifndef XLA_LIKE_CLI_SIMULATE_PREDICTION_PLOTS_H_
#define XLA_LIKE_CLI_SIMULATE_PREDICTION_PLOTS_H_

#include <vector>

#include "xla_like/cli/simulate/report.h"
#include "xla_like/simulator/prediction.h"

namespace xla_like::simulate {

std::vector<Plot> PlotsOf(const simulator::Machine& machine,
                          const simulator::CollectivePricer& pricer,
                          const simulator::Prediction& prediction);

}  // namespace xla_like::simulate

#endif  // XLA_LIKE_CLI_SIMULATE_PREDICTION_PLOTS_H_
