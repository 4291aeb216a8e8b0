// What `fft` prints.

#ifndef XLA_LIKE_CLI_FFT_SUMMARY_H_
#define XLA_LIKE_CLI_FFT_SUMMARY_H_

#include <string>
#include <vector>

#include "xla_like/cli/command.h"
#include "xla_like/cli/fft/rank.h"
#include "xla_like/programs/fft/program.h"

namespace xla_like::fft_command {

// Text and JSON members, which grow together.
class Summary {
 public:
  void AddPlan(const FftPlan& plan, const FftTraffic& traffic);
  void AddRun(const Work& work, const Measurements& measured, double planning_microseconds,
              const std::string& backend);
  // Of another machine, in place of a run.
  void AddPrediction(const std::string& text, const Json::Members& json);
  void AddFiles(const std::vector<std::string>& paths);

  CommandResult Result() const { return {text_, Json::Object(json_)}; }

 private:
  void Add(const Json::Members& members);

  std::string text_;
  Json::Members json_;
};

}  // namespace xla_like::fft_command

#endif  // XLA_LIKE_CLI_FFT_SUMMARY_H_
