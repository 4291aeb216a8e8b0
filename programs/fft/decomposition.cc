#include "xla_like/programs/fft/decomposition.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/alignment.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/labelled/twiddles.h"
#include "xla_like/programs/fft/lengths.h"

namespace xla_like::programs {
namespace {

using enum FftDecomposition;
using labelled::SmallDivisors;

// The square of an index must fit in 64 bits, also after padding.
constexpr int64_t kMaxBluesteinLength = int64_t{1} << 31;
constexpr int64_t kLeastCostlyTwiddles = 1 << 22;
// Only the squarest matrices are worth a look.
constexpr int kMaxFoldings = 64;

// Candidates come in order of preference: outer axes, squarer meshes and matrices.
class Best {
 public:
  // `overhead` is further memory that it needs, in shards.
  void Offer(Decomposition candidate, double overhead = 0) {
    if (!Shape(ElementType::kC128, candidate.room).FitsLimits()) return;
    const double cost = candidate.shard_elements() * (1 + overhead);
    if (best_ && cost >= kWorthSwitching * cost_) return;
    best_ = std::move(candidate);
    cost_ = cost;
  }

  absl::StatusOr<Decomposition> OrElse(absl::string_view why_not) const {
    if (!best_) return InvalidArgument(why_not);
    return *best_;
  }

 private:
  static constexpr double kWorthSwitching = 0.9;
  std::optional<Decomposition> best_;
  double cost_ = 0;
};

// No shard is empty, even if a batch axis is.
Dims WholeRoom(const FftGeometry& geometry) {
  Dims room = geometry.spectrum;
  for (int64_t& size : room) size = std::max<int64_t>(size, 1);
  return room;
}

std::vector<MeshAxis> MeshOf(DimSpan sizes) {
  std::vector<MeshAxis> mesh(sizes.size());
  const Dims strides = RowMajorStrides(sizes);
  for (size_t i = 0; i < sizes.size(); ++i) mesh[i] = {sizes[i], strides[i]};
  return mesh;
}

Dims PrimeFactors(int64_t number) {
  Dims factors;
  for (int64_t prime = 2; number > 1; ++prime) {
    for (; number % prime == 0; number /= prime) factors.push_back(prime);
  }
  return factors;
}

// Each prime factor of the rank count goes to the batch axis that it shrinks most.
absl::StatusOr<Decomposition> SplitBatch(const FftGeometry& geometry, int ranks) {
  Decomposition split = {.kind = kBatch, .room = WholeRoom(geometry)};
  if (ranks == 1) return split;
  const Dims batch = OtherDims(geometry.rank(), geometry.axes);
  if (batch.empty()) return InvalidArgument("it needs an axis that is not transformed");
  Dims parts(geometry.rank(), 1);
  for (const int64_t factor : PrimeFactors(ranks) | std::views::reverse) {
    const int64_t axis = std::ranges::min(batch, {}, [&](int64_t candidate) {
      const int64_t room = split.room[candidate];
      return static_cast<double>(CeilDiv(room, factor)) / room;
    });
    split.room[axis] = CeilDiv(split.room[axis], factor);
    parts[axis] *= factor;
  }
  for (const int64_t axis : batch) {
    if (parts[axis] > 1) split.axes.push_back(axis);
  }
  split.mesh = MeshOf(SelectDims(parts, split.axes));
  return split;
}

Decomposition Chain(const FftGeometry& geometry, const Dims& axes, DimSpan mesh) {
  Decomposition chain = {mesh.size() == 1 ? kSlab : kPencil, axes, MeshOf(mesh),
                         WholeRoom(geometry)};
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t first = i < mesh.size() ? mesh[i] : 1, later = i > 0 ? mesh[i - 1] : 1;
    chain.room[axes[i]] = RoundUp(chain.room[axes[i]], std::lcm(first, later)) / first;
  }
  return chain;
}

// Offers each way to extend `axes` to a chain. The real axis is transformed first, so it is whole.
void OfferChains(const FftGeometry& geometry, DimSpan mesh, const Dims& axes, Best& best) {
  if (axes.size() > mesh.size()) return best.Offer(Chain(geometry, axes, mesh));
  for (const int64_t axis : geometry.axes) {
    if (std::ranges::count(axes, axis) > 0) continue;
    if (axis == geometry.real_axis && axes.size() < mesh.size()) continue;
    Dims longer = axes;
    longer.push_back(axis);
    OfferChains(geometry, mesh, longer, best);
  }
}

absl::StatusOr<Decomposition> Slab(const FftGeometry& geometry, int ranks) {
  Best best;
  OfferChains(geometry, {ranks}, {}, best);
  return best.OrElse("it needs two transformed axes");
}

absl::StatusOr<Decomposition> Pencil(const FftGeometry& geometry, int ranks, DimSpan mesh) {
  Best best;
  if (!mesh.empty()) {
    OfferChains(geometry, mesh, {}, best);
  } else {
    for (const int64_t side : SmallDivisors(ranks) | std::views::reverse) {
      OfferChains(geometry, {ranks / side, side}, {}, best);
      OfferChains(geometry, {side, ranks / side}, {}, best);
    }
  }
  return best.OrElse("it needs three transformed axes");
}

// The elements of a rank's rows, padded so that its columns can be dealt out in turn.
int64_t DealtElements(Folding matrix, int ranks) {
  return CeilDiv(matrix.rows, ranks) * RoundUp(matrix.columns, ranks);
}

Decomposition Folded(FftDecomposition kind, const FftGeometry& geometry, int ranks, int64_t axis,
                     Folding passes, Folding signal, Folding spectrum) {
  Decomposition folded = {kind,   {axis}, {{ranks, 1}}, WholeRoom(geometry),
                          passes, signal, spectrum};
  const int64_t reals_per_element = axis == geometry.real_axis ? 2 : 1;
  folded.room[axis] = std::max(CeilDiv(DealtElements(signal, ranks), reals_per_element),
                               DealtElements(spectrum, ranks));
  return folded;
}

Decomposition FourStepWith(const FftGeometry& geometry, int ranks, int64_t axis, Folding passes) {
  const Folding spectrum = {CeilDiv(geometry.spectrum[axis], passes.rows), passes.rows};
  Decomposition folded = Folded(kFourStep, geometry, ranks, axis, passes, passes, spectrum);
  if (axis == geometry.real_axis) {
    const Folding half = {spectrum.rows, passes.rows / 2 + 1};
    folded.room[axis] = std::max({folded.room[axis], 2 * DealtElements(half, ranks),
                                  DealtElements({passes.columns, half.columns}, ranks)});
    folded.room[axis] = RoundUp(folded.room[axis], spectrum.columns);
  } else {
    const bool is_padded = geometry.inverse() && geometry.given[axis] < geometry.spectrum[axis];
    folded.strided_spectrum = geometry.problem.transposed && !is_padded;
  }
  return folded;
}

// The twiddles come from small tables only if a rank's part has a side with factors.
double TwiddleOverhead(Folding passes, bool real, int ranks) {
  if (passes.rows * passes.columns < kLeastCostlyTwiddles) return 0;
  const int64_t frequencies = real ? passes.rows / 2 + 1 : passes.rows;
  const auto overhead = [ranks](int64_t whole, int64_t split) {
    return 1.0 / std::max(SmallDivisors(whole).back(), SmallDivisors(CeilDiv(split, ranks)).back());
  };
  return std::max(overhead(frequencies, passes.columns), overhead(passes.columns, frequencies));
}

absl::StatusOr<Decomposition> FourStep(const FftGeometry& geometry, int ranks) {
  Best best;
  for (const int64_t axis : geometry.AxesFromLongest()) {
    const int64_t length = geometry.signal[axis];
    for (const int64_t rows : SmallDivisors(length) | std::views::drop(1) | std::views::reverse |
                                  std::views::take(kMaxFoldings)) {
      const Folding passes = {rows, length / rows};
      best.Offer(FourStepWith(geometry, ranks, axis, passes),
                 TwiddleOverhead(passes, axis == geometry.real_axis, ranks));
    }
  }
  return best.OrElse("it needs a transformed length that has factors");
}

absl::StatusOr<Decomposition> Bluestein(const FftGeometry& geometry, int ranks) {
  const int64_t axis = geometry.AxesFromLongest()[0];
  const int64_t length = geometry.signal[axis], frequencies = geometry.spectrum[axis];
  if (length > kMaxBluesteinLength) return InvalidArgument("it needs a length of at most 2^31");
  // Rows short enough for each rank to get some, of a length that transforms fastest.
  int64_t columns = 1;
  while (4 * columns * columns <= length) columns *= 2;
  Decomposition folded =
      Folded(kBluestein, geometry, ranks, axis, {NextFastLength(CeilDiv(length, columns)), columns},
             {CeilDiv(length, columns), columns}, {CeilDiv(frequencies, columns), columns});
  const int64_t used = folded.shard_elements();
  folded.room[axis] = DealtElements(folded.passes, ranks);
  folded.spare_elements = Product(folded.room) - used;
  return folded;
}

}  // namespace

std::string Decomposition::Describe() const {
  if (mesh.empty()) return "one rank holds the whole array";
  std::vector<std::string> splits;
  splits.reserve(mesh.size());
  for (size_t i = 0; i < mesh.size(); ++i) {
    splits.push_back(absl::StrFormat("axis %d is split %d ways", axes[i], mesh[i].size));
  }
  const std::string text = absl::StrJoin(splits, " and ");
  switch (kind) {
    case kBatch:
      return text + ", and nothing is exchanged";
    case kSlab:
      return absl::StrFormat("%s, then axis %d", text, axes[1]);
    case kPencil:
      return absl::StrFormat("%s, then axes %d and %d", text, axes[1], axes[2]);
    default:
      return absl::StrFormat("%s, and %s as a %d x %d matrix", text,
                             kind == kFourStep ? "transformed" : "convolved with a chirp",
                             passes.rows, passes.columns);
  }
}

absl::StatusOr<Decomposition> Decompose(const FftGeometry& geometry, int ranks,
                                        FftDecomposition kind, DimSpan mesh) {
  switch (kind) {
    case kBatch:
      return SplitBatch(geometry, ranks);
    case kSlab:
      return Slab(geometry, ranks);
    case kPencil:
      return Pencil(geometry, ranks, mesh);
    case kFourStep:
      return FourStep(geometry, ranks);
    default:
      return Bluestein(geometry, ranks);
  }
}

}  // namespace xla_like::programs
