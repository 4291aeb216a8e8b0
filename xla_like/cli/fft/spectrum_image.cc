#include "xla_like/cli/fft/spectrum_image.h"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>

namespace xla_like::fft_command {
namespace {

constexpr int64_t kMaxSide = 1024;
constexpr int64_t kPlotHeight = 256;
// The darkest level is this far below the peak at most: 120 dB.
constexpr double kLeastRelativePower = 1e-12;

absl::StatusOr<std::string> EncodeGrey(const std::vector<uint8_t>& pixels, int64_t width) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = static_cast<png_uint_32>(width),
                     .height = static_cast<png_uint_32>(pixels.size() / width),
                     .format = PNG_FORMAT_GRAY};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    return absl::InternalError(std::string("cannot encode the spectrum: ") + image.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

int64_t SpectrumImage::Side::PixelOf(DimSpan index) const {
  if (pixels == 1) return 0;
  const int64_t shifted = index[axis] + shift;
  return (shifted < frequencies ? shifted : shifted - frequencies) * pixels / frequencies;
}

SpectrumImage::SpectrumImage(const FftPlan& plan) : plan_(plan) {
  Dims axes = plan.geometry.axes;
  std::ranges::sort(axes);
  across_ = SideOf(axes.back());
  if (axes.size() > 1) down_ = SideOf(axes[axes.size() - 2]);
  powers_.resize(down_.pixels * across_.pixels);
}

SpectrumImage::Side SpectrumImage::SideOf(int64_t natural_axis) const {
  const FftGeometry& geometry = plan_.geometry;
  const int64_t frequencies = geometry.spectrum[natural_axis];
  return {.axis = InversePermutation(geometry.spectrum_order)[natural_axis],
          .frequencies = frequencies,
          .shift = natural_axis == geometry.real_axis ? 0 : frequencies / 2,
          .pixels = std::min(frequencies, kMaxSide)};
}

void SpectrumImage::Add(int rank, const std::byte* shard) {
  plan_.geometry.problem.double_precision ? AddAs<double>(rank, shard) : AddAs<float>(rank, shard);
}

template <typename Real>
void SpectrumImage::AddAs(int rank, const std::byte* shard) {
  const auto* values = reinterpret_cast<const std::complex<Real>*>(shard);
  const ShardLayout& layout = plan_.geometry.inverse() ? plan_.input : plan_.output;
  layout.ForEachElement(rank, [&](DimSpan index, int64_t offset) {
    const double power = std::norm(std::complex<double>(values[offset]));
    double& pixel = powers_[down_.PixelOf(index) * across_.pixels + across_.PixelOf(index)];
    if (std::isfinite(power)) pixel = std::max(pixel, power);
  });
}

std::vector<double> SpectrumImage::Levels() const {
  const auto [least, peak] = std::ranges::minmax(powers_);
  const double floor = std::max(least, peak * kLeastRelativePower);
  std::vector<double> levels(powers_.size());
  std::ranges::transform(powers_, levels.begin(), [floor, peak = peak](double power) {
    if (power <= floor) return power > 0 && power == peak ? 1.0 : 0.0;
    return std::log(power / floor) / std::log(peak / floor);
  });
  return levels;
}

absl::StatusOr<std::string> SpectrumImage::EncodePng() const {
  const std::vector<double> levels = Levels();
  std::vector<uint8_t> pixels;
  if (down_.pixels > 1) {
    for (const double level : levels) pixels.push_back(std::lround(255 * level));
  } else {
    for (int64_t height = kPlotHeight - 1; height >= 0; --height) {
      for (const double level : levels) pixels.push_back(level * kPlotHeight > height ? 255 : 0);
    }
  }
  return EncodeGrey(pixels, across_.pixels);
}

}  // namespace xla_like::fft_command
