// A picture of a spectrum's log-magnitude, to which each rank adds its own part.

#ifndef XLA_LIKE_CLI_FFT_SPECTRUM_IMAGE_H_
#define XLA_LIKE_CLI_FFT_SPECTRUM_IMAGE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/programs/fft/plan.h"

namespace xla_like::fft_command {

// It shows the last two transformed axes, with frequency 0 in the middle, or at the edge of a real
// axis. A pixel has the largest magnitude that falls on it, so that no peak is lost. One
// transformed axis gives a plot.
class SpectrumImage {
 public:
  explicit SpectrumImage(const FftPlan& plan);

  // The output of a forward transform, or the input of an inverse.
  void Add(int rank, const std::byte* shard);
  // The images of all ranks are joined by taking the maximum of these.
  std::vector<double>& powers() { return powers_; }

  absl::StatusOr<std::string> EncodePng() const;

 private:
  struct Side {
    int64_t axis = 0;  // Of the stored spectrum.
    int64_t frequencies = 1, shift = 0, pixels = 1;

    int64_t PixelOf(DimSpan index) const;
  };

  Side SideOf(int64_t natural_axis) const;
  template <typename Real>
  void AddAs(int rank, const std::byte* shard);
  // From 0 to 1, on a logarithmic scale.
  std::vector<double> Levels() const;

  const FftPlan& plan_;
  Side down_, across_;
  std::vector<double> powers_;
};

}  // namespace xla_like::fft_command

#endif  // XLA_LIKE_CLI_FFT_SPECTRUM_IMAGE_H_
