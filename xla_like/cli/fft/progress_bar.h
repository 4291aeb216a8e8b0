// A bar on standard error, for work that turns out to be long.

#ifndef XLA_LIKE_CLI_FFT_PROGRESS_BAR_H_
#define XLA_LIKE_CLI_FFT_PROGRESS_BAR_H_

#include <atomic>
#include <stop_token>
#include <thread>

namespace xla_like::fft_command {

// It draws only on a terminal, and erases itself at the end.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);

  // `stage` is a literal, and `fraction` is of the whole work.
  void Set(const char* stage, double fraction) {
    stage_ = stage;
    fraction_ = fraction;
  }

 private:
  void DrawUntil(const std::stop_token& stop) const;

  std::atomic<const char*> stage_ = "connecting";
  std::atomic<double> fraction_ = 0;
  std::jthread painter_;
};

}  // namespace xla_like::fft_command

#endif  // XLA_LIKE_CLI_FFT_PROGRESS_BAR_H_
