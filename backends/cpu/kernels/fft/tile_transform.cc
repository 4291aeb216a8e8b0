// All butterflies are forward ones: an inverse transform only lists its outputs backwards.

#include "xla_like/backends/cpu/kernels/fft/tile_transform.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <numbers>
#include <utility>

namespace xla_like::kernels::fft {
namespace {

using Complex = std::complex<long double>;
using Reals = std::array<long double, 4>;

constexpr Reals kSame = {1, 1, 0, 0}, kConjugate = {1, -1, 0, 0}, kRealPart = {1, 0, 0, 0};
// A block of this many lines goes through all its levels while it is in the first cache.
constexpr int64_t kBlockLines = 400;

// Empty if a prime factor is too large.
std::optional<std::vector<int>> Radices(int64_t length) {
  const int twos = std::countr_zero<uint64_t>(length);
  std::vector<int> radices;
  for (int levels = (twos + 3) / 4, left = twos; levels > 0; --levels) {
    const auto bits = static_cast<int>(CeilDiv(left, levels));
    radices.push_back(1 << bits);
    left -= bits;
  }
  length >>= twos;
  for (int prime = 3; prime <= kMaxRadix; prime += 2) {
    for (; length % prime == 0; length /= prime) radices.push_back(prime);
  }
  if (length > 1) return std::nullopt;
  return radices;
}

int64_t ConvolutionLength(int64_t length) {
  int64_t best = 4 * length;
  for (int64_t size : {1, 3, 5, 9, 15, 25}) {
    while (size < 2 * length - 1) size *= 2;
    best = std::min(best, size);
  }
  return best;
}

Places Backwards(Places places) {
  std::reverse(places.begin() + 1, places.end());
  return places;
}

Places Halves(const Places& lines, int64_t element_bytes) {
  Places halves;
  for (const int32_t line : lines) {
    halves.insert(halves.end(), {line, static_cast<int32_t>(line + element_bytes / 2)});
  }
  return halves;
}

// The spectrum of a sequence whose length has small factors, in double precision.
std::vector<std::complex<double>> SpectrumOf(std::vector<std::complex<double>> values) {
  constexpr int64_t kBytes = sizeof(values[0]);
  const TileTransform transform(FftType::kFft, std::ssize(values), kBytes);
  std::vector<std::byte> tile(transform.tile_bytes());
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&tile[transform.inputs()[i]], &values[i], kBytes);
  }
  Prefetch nothing;
  transform.Run(tile.data(), nothing);
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(static_cast<void*>(&values[i]), &tile[transform.outputs()[i]], kBytes);
  }
  return values;
}

// The levels of a mixed-radix transform, with the tables that they point to.
struct Levels {
  // Depth first, until a block is small.
  void Schedule(size_t index, int64_t first) {
    if (index == levels.size()) return;
    Butterflies level = levels[index];
    const int64_t length = level.radix * level.count;
    if (length > kBlockLines) {
      level.first = first;
      schedule.push_back(level);
      for (int leg = 0; leg < level.radix; ++leg) Schedule(index + 1, first + leg * level.stride);
      return;
    }
    for (; index < levels.size(); ++index) {
      level = levels[index];
      level.first = first;
      level.blocks = length / (level.radix * level.count);
      schedule.push_back(level);
    }
  }

  std::vector<Butterflies> levels, schedule;
  std::deque<Factors> factors;
  Places places;
};

}  // namespace

Complex Root(int64_t power, int64_t order) {
  const int64_t quarters = 4 * (power % order);
  Complex root =
      std::polar(1.0L, -std::numbers::pi_v<long double> * (quarters % order) / order / 2);
  for (int64_t turn = 0; turn < quarters / order; ++turn) root = {root.imag(), -root.real()};
  return root;
}

void ClearLines(const Places& places, std::byte* tile) {
  for (const int32_t place : places) std::memset(tile + place, 0, kLineBytes);
}

TileTransform::TileTransform(std::optional<FftType> type, int64_t length, int64_t element_bytes)
    : element_bytes_(element_bytes), kernels_(TileKernelsFor(element_bytes)) {
  if (!type.has_value()) {
    for (int64_t i = 0; i < length; ++i) inputs_.push_back(NewLines(1));
    outputs_ = inputs_;
  } else if (type == FftType::kRfft) {
    PlanRfft(length);
  } else if (type == FftType::kIrfft) {
    PlanIrfft(length);
  } else {
    const Dft dft = AddDft(length);
    inputs_ = dft.inputs;
    outputs_ = type == FftType::kFft ? dft.outputs : Backwards(dft.outputs);
  }
  if (type == FftType::kIfft || type == FftType::kIrfft) scale_ = 1.0 / length;
}

int64_t TileTransform::EstimateTileBytes(std::optional<FftType> type, int64_t length) {
  if ((type == FftType::kRfft || type == FftType::kIrfft) && length % 2 == 0) length /= 2;
  return kLineBytes * (!type || Radices(length) ? length : 2 * ConvolutionLength(length));
}

Places TileTransform::LinesToClear(int64_t count) const {
  Places lines(inputs_.begin() + (inputs_fill_half_ ? 0 : count), inputs_.end());
  for (int32_t& line : lines) line -= line % kLineBytes;
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  return lines;
}

void TileTransform::AddFactor(Factors& factors, const Reals& reals) const {
  const auto append = [&](auto real) {
    const auto* bytes = reinterpret_cast<const std::byte*>(&real);
    factors.insert(factors.end(), bytes, bytes + sizeof(real));
  };
  for (const long double real : reals) {
    element_bytes_ == 2 * sizeof(float) ? append(static_cast<float>(real))
                                        : append(static_cast<double>(real));
  }
}

void TileTransform::AddFactor(Factors& factors, Complex factor) const {
  AddFactor(factors, Reals{factor.real(), factor.real(), -factor.imag(), factor.imag()});
}

void TileTransform::AddPair(LinePairs& pairs, int32_t first, int32_t second,
                            const auto& factor) const {
  pairs.first.push_back(first);
  pairs.second.push_back(second);
  AddFactor(pairs.factors, factor);
}

void TileTransform::PlanRfft(int64_t length) {
  inputs_fill_half_ = length % 2 == 1;
  const Dft dft = AddDft(inputs_fill_half_ ? length : length / 2);
  inputs_ = inputs_fill_half_ ? dft.inputs : Halves(dft.inputs, element_bytes_);
  outputs_ = dft.outputs;
  outputs_.resize(length / 2 + 1);
  if (inputs_fill_half_) return;
  outputs_.back() = NewLines(1);
  LinePairs wrap;
  AddPair(wrap, outputs_.front(), outputs_.back(), kSame);
  steps_.push_back(MapStep(std::move(wrap)));
  steps_.push_back(UntangleStep(outputs_, false));
  scale_ = 0.5;
}

void TileTransform::PlanIrfft(int64_t length) {
  const bool odd = length % 2 == 1;
  const Dft dft = AddDft(odd ? length : length / 2);
  inputs_ = dft.inputs;
  inputs_.resize(length / 2 + 1);
  outputs_ = odd ? Backwards(dft.outputs) : Halves(Backwards(dft.outputs), element_bytes_);
  LinePairs symmetry;
  AddPair(symmetry, inputs_[0], inputs_[0], kRealPart);
  if (odd) {
    for (int64_t k = 1; k <= length / 2; ++k) {
      AddPair(symmetry, inputs_[k], dft.inputs[length - k], kConjugate);
    }
  } else {
    inputs_.back() = NewLines(1);
    AddPair(symmetry, inputs_.back(), inputs_.back(), kRealPart);
    steps_.push_front(UntangleStep(inputs_, true));
  }
  steps_.push_front(MapStep(std::move(symmetry)));
}

TileTransform::Dft TileTransform::AddDft(int64_t length) {
  return Radices(length).has_value() ? AddMixedRadix(length) : AddBluestein(length);
}

TileTransform::Dft TileTransform::AddMixedRadix(int64_t length) {
  const std::vector<int> radices = Radices(length).value_or(std::vector<int>());
  auto plan = std::make_shared<Levels>();
  plan->levels.resize(radices.size());
  Dft dft = {{0}, {0}};
  int64_t extent = kLineBytes;
  for (size_t index = radices.size(); index-- > 0;) {
    const int radix = radices[index];
    const int64_t count = std::ssize(dft.inputs);
    // Legs an odd number of lines apart do not compete for the sets of a cache.
    const int64_t stride = radix * count > kBlockLines ? extent | kLineBytes : extent;
    extent = radix * stride;
    Factors &twiddles = plan->factors.emplace_back(), &roots = plan->factors.emplace_back();
    Dft larger = {Places(radix * count), Places(radix * count)};
    for (int64_t j = 0; j < count; ++j) {
      for (int leg = 0; leg < radix; ++leg) {
        larger.inputs[leg * count + j] = leg * stride + dft.inputs[j];
        larger.outputs[j * radix + leg] = leg * stride + dft.outputs[j];
        if (leg > 0) AddFactor(twiddles, Root(j * leg, radix * count));
        if (j == 0) AddFactor(roots, Root(leg, radix));
      }
    }
    dft = std::move(larger);
    plan->levels[index] = {.radix = radix,
                           .blocks = 1,
                           .block_pitch = extent,
                           .count = count,
                           .stride = stride,
                           .twiddles = twiddles.data(),
                           .roots = roots.data(),
                           .prefetches = CeilDiv(radix, std::ssize(radices))};
  }
  plan->places = dft.inputs;
  for (Butterflies& level : plan->levels) level.places = plan->places.data();
  const int32_t first = NewLines(extent / kLineBytes);
  plan->Schedule(0, first);
  steps_.emplace_back([plan, run = kernels_.butterflies](std::byte* tile, Prefetch& prefetch) {
    for (const Butterflies& level : plan->schedule) {
      prefetch.Refill();
      run(level, tile, prefetch);
    }
  });
  for (Places* places : {&dft.inputs, &dft.outputs}) {
    for (int32_t& place : *places) place += first;
  }
  return dft;
}

// As jk = (j^2 + k^2 - (k - j)^2) / 2, the transform is a convolution between two chirps.
TileTransform::Dft TileTransform::AddBluestein(int64_t length) {
  const int64_t size = ConvolutionLength(length);
  const Dft forward = AddMixedRadix(size), backward = AddMixedRadix(size);
  Dft dft = {forward.inputs, Backwards(backward.outputs)};
  dft.inputs.resize(length);
  dft.outputs.resize(length);
  LinePairs before, between, after;
  std::vector<std::complex<double>> filter(size);
  for (int64_t j = 0; j < length; ++j) {
    const Complex chirp = Root(j * j, 2 * length);
    AddPair(before, dft.inputs[j], dft.inputs[j], chirp);
    AddPair(after, dft.outputs[j], dft.outputs[j], chirp);
    filter[j] = filter[(size - j) % size] = std::conj(chirp);
  }
  filter = SpectrumOf(std::move(filter));
  for (int64_t k = 0; k < size; ++k) {
    AddPair(between, forward.outputs[k], backward.inputs[k], Complex(filter[k]) / (1.0L * size));
  }
  steps_.insert(steps_.end() - 1, MapStep(std::move(between)));
  steps_.push_front(MapStep(std::move(before)));
  steps_.emplace_front([rest = Places(forward.inputs.begin() + length, forward.inputs.end())](
                           std::byte* tile, Prefetch& /*prefetch*/) { ClearLines(rest, tile); });
  steps_.push_back(MapStep(std::move(after)));
  return dft;
}

int32_t TileTransform::NewLines(int64_t count) {
  return static_cast<int32_t>(std::exchange(tile_bytes_, tile_bytes_ + count * kLineBytes));
}

TileTransform::Step TileTransform::MapStep(LinePairs pairs) const {
  return [pairs = std::move(pairs), map = kernels_.map](std::byte* tile, Prefetch& /*prefetch*/) {
    map(pairs, tile);
  };
}

TileTransform::Step TileTransform::UntangleStep(const Places& spectrum, bool inverse) const {
  const int64_t half = std::ssize(spectrum) - 1;
  LinePairs pairs;
  for (int64_t k = 0; k <= half / 2; ++k) {
    const Complex factor = Root(2 * k + half, 4 * half);  // -i times the twiddle.
    AddPair(pairs, spectrum[k], spectrum[half - k], inverse ? std::conj(factor) : factor);
  }
  return [pairs = std::move(pairs), untangle = kernels_.untangle](
             std::byte* tile, Prefetch& /*prefetch*/) { untangle(pairs, tile); };
}

}  // namespace xla_like::kernels::fft
