// A one-dimensional transform of every lane of a tile, in place.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TILE_TRANSFORM_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TILE_TRANSFORM_H_

#include <array>
#include <complex>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "xla_like/backends/cpu/kernels/fft/tile_kernels.h"
#include "xla_like/hlo/attributes.h"

namespace xla_like::kernels::fft {

// exp(-2 pi i power / order), exact on the axes.
std::complex<long double> Root(int64_t power, int64_t order);

void ClearLines(const Places& places, std::byte* tile);

class TileTransform {
 public:
  // Without a type it changes nothing. `length` is that of the real side of a real transform.
  TileTransform(std::optional<FftType> type, int64_t length, int64_t element_bytes);

  // About how large tile_bytes() will be.
  static int64_t EstimateTileBytes(std::optional<FftType> type, int64_t length);

  int64_t tile_bytes() const { return tile_bytes_; }
  // Where the first lane of each element is. A real may be either half of a complex number.
  const Places& inputs() const { return inputs_; }
  const Places& outputs() const { return outputs_; }
  // What the outputs have yet to be multiplied by.
  double scale() const { return scale_; }

  // The lines that must be zero before the first `count` inputs are put in.
  Places LinesToClear(int64_t count) const;

  void Run(std::byte* tile, Prefetch& prefetch) const {
    for (const Step& step : steps_) step(tile, prefetch);
  }

 private:
  using Step = std::function<void(std::byte* tile, Prefetch& prefetch)>;
  using Complex = std::complex<long double>;
  struct Dft {
    Places inputs, outputs;
  };

  void PlanRfft(int64_t length);
  void PlanIrfft(int64_t length);
  // These append the steps of a forward transform, on new lines.
  Dft AddDft(int64_t length);
  Dft AddMixedRadix(int64_t length);
  Dft AddBluestein(int64_t length);

  int32_t NewLines(int64_t count);
  void AddFactor(Factors& factors, Complex factor) const;
  void AddFactor(Factors& factors, const std::array<long double, 4>& reals) const;
  void AddPair(LinePairs& pairs, int32_t first, int32_t second, const auto& factor) const;
  Step MapStep(LinePairs pairs) const;
  Step UntangleStep(const Places& spectrum, bool inverse) const;

  const int64_t element_bytes_;
  const TileKernels kernels_;
  int64_t tile_bytes_ = 0;
  Places inputs_, outputs_;
  bool inputs_fill_half_ = false;
  double scale_ = 1;
  std::deque<Step> steps_;
};

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_TILE_TRANSFORM_H_
