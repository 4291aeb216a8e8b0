// The flags of `fft` that say what to transform.

#ifndef XLA_LIKE_CLI_FFT_REQUEST_H_
#define XLA_LIKE_CLI_FFT_REQUEST_H_

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/cli/command.h"
#include "xla_like/programs/fft/problem.h"

namespace xla_like::fft_command {

class Request {
 public:
  void DeclareFlags(Flags& flags);
  // After parsing. An error is wrong usage.
  absl::Status Parse();

  // Empty without --shape.
  const Dims& shape() const { return problem_.dims; }
  const FftOverrides& overrides() const { return overrides_; }

  FftProblem ProblemOfShape() const { return problem_; }
  absl::StatusOr<FftProblem> ProblemOfFile(const std::string& path, const Shape& stored) const;

 private:
  std::string type_ = "fft", norm_ = "backward", decomposition_ = "auto";
  std::string shape_, dtype_, axes_, lengths_, mesh_;
  FftProblem problem_;
  FftOverrides overrides_;
};

}  // namespace xla_like::fft_command

#endif  // XLA_LIKE_CLI_FFT_REQUEST_H_
