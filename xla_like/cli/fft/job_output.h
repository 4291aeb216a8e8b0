// One output file for the ranks of several tasks, which share a file system but no descriptors.

#ifndef XLA_LIKE_CLI_FFT_JOB_OUTPUT_H_
#define XLA_LIKE_CLI_FFT_JOB_OUTPUT_H_

#include <sys/types.h>

#include <string>

#include "absl/status/statusor.h"
#include "xla_like/core/communicator.h"
#include "xla_like/hlo/shape.h"
#include "xla_like/io/file.h"

namespace xla_like::fft_command {

// Until Publish the file has a hidden name, which goes with this object, or with rank 0's process
// however that ends. Every rank makes each call.
class JobOutput {
 public:
  JobOutput(Communicator& all, std::string path) : all_(all), path_(std::move(path)) {}
  JobOutput(const JobOutput&) = delete;
  JobOutput& operator=(const JobOutput&) = delete;
  ~JobOutput();

  // Begins a .npy file for the array.
  absl::Status Create(const Shape& whole);
  const File& file() const { return file_; }
  absl::Status Publish();

 private:
  bool leads() const { return all_.rank().value() == 0; }
  absl::Status StartSweeper();

  Communicator& all_;
  const std::string path_;
  std::string hidden_;
  File file_;
  pid_t sweeper_ = 0;
  File lifeline_;  // The sweeper acts when this is closed.
};

}  // namespace xla_like::fft_command

#endif  // XLA_LIKE_CLI_FFT_JOB_OUTPUT_H_
