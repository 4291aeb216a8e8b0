// Turns a prediction into a report and into JSON.

#ifndef XLA_LIKE_CLI_SIMULATE_PREDICTION_REPORT_H_
#define XLA_LIKE_CLI_SIMULATE_PREDICTION_REPORT_H_

#include <string>
#include <vector>

#include "xla_like/cli/simulate/report.h"
#include "xla_like/io/json.h"
#include "xla_like/simulator/prediction.h"

namespace xla_like::simulate {

// The first two grow together.
struct Findings {
  Report report;
  Json::Members json;
  std::string trace;
};

// `seconds`, and its parts.
Json::Members AsJson(const simulator::Split& time);

// The time, the bottleneck, the notes and the instructions.
Findings Describe(const std::string& subject, const simulator::Machine& machine,
                  const simulator::Prediction& prediction);

// Every algorithm's time for the dearest collectives.
void AddAlgorithms(const simulator::CollectivePricer& pricer,
                   const simulator::Prediction& prediction, Findings& findings);

// The same program on several topologies, the fastest first.
void AddTopologyTable(std::vector<simulator::Prediction> predictions, Findings& findings);

}  // namespace xla_like::simulate

#endif  // XLA_LIKE_CLI_SIMULATE_PREDICTION_REPORT_H_
