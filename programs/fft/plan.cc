#include "xla_like/programs/fft/plan.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/alignment.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like {
namespace {

using programs::Decomposition;
using programs::Folding;

// Further exchanges cost about as much as shards that are this much larger.
constexpr double kToleratedImbalance = 1.5;
// No shard this small is worth shrinking.
constexpr int64_t kNegligibleElements = 64;
constexpr int64_t kMaxCachedLength = 1 << 16;

absl::Status ChooseAsAsked(const FftOverrides& overrides, FftPlan& plan) {
  const FftDecomposition kind = overrides.decomposition.value_or(FftDecomposition::kPencil);
  const Dims& mesh = overrides.mesh;
  if (!mesh.empty() && kind != FftDecomposition::kPencil) {
    return InvalidArgument("only a pencil has a mesh, but ", NameOf(kind), " was asked for");
  }
  if (!mesh.empty() && (mesh.size() != 2 || mesh[0] < 1 || plan.ranks % mesh[0] != 0 ||
                        mesh[1] != plan.ranks / mesh[0])) {
    return InvalidArgument("expected a mesh of two factors of the ", plan.ranks, " ranks, found ",
                           absl::StrJoin(mesh, "x"));
  }
  const auto asked = programs::Decompose(plan.geometry, plan.ranks, kind, mesh);
  XL_RETURN_IF_ERROR(WithContext(asked.status(), "cannot use ", NameOf(kind)));
  plan.decomposition = *asked;
  plan.reason = "it was asked for";
  return absl::OkStatus();
}

void ChooseForOneRank(FftPlan& plan) {
  const int64_t longest = plan.geometry.AxesFromLongest()[0];
  for (const auto kind : {FftDecomposition::kFourStep, FftDecomposition::kBluestein}) {
    if (plan.geometry.signal[longest] <= kMaxCachedLength) break;
    const auto folded = programs::Decompose(plan.geometry, 1, kind, {});
    if (!folded.ok() || folded->axes[0] != longest) continue;
    plan.decomposition = *folded;
    plan.reason = "there is only one rank, but a transform of this length would not stay in cache";
    return;
  }
  plan.decomposition = *programs::Decompose(plan.geometry, 1, FftDecomposition::kBatch, {});
  plan.reason = "there is only one rank";
}

// The kind with the fewest exchanges, among those that spread the array about as well as any.
absl::Status Choose(FftPlan& plan) {
  std::vector<absl::StatusOr<Decomposition>> options;
  int64_t least = std::numeric_limits<int64_t>::max();
  for (size_t kind = 0; kind < kFftDecompositionNames.size(); ++kind) {
    options.push_back(
        programs::Decompose(plan.geometry, plan.ranks, static_cast<FftDecomposition>(kind), {}));
    if (options.back().ok()) least = std::min(least, options.back()->shard_elements());
  }
  std::string passed_over;
  for (size_t kind = 0; kind < options.size(); ++kind) {
    const absl::StatusOr<Decomposition>& option = options[kind];
    const double excess = option.ok() ? static_cast<double>(option->shard_elements()) / least : 0;
    if (option.ok() &&
        (excess <= kToleratedImbalance || option->shard_elements() <= kNegligibleElements)) {
      plan.decomposition = *option;
      plan.reason = "it spreads the array well with the fewest exchanges" + passed_over;
      return absl::OkStatus();
    }
    absl::StrAppend(&passed_over, "; not ", kFftDecompositionNames[kind], ", as ",
                    option.ok() ? absl::StrFormat("its shards are %.1f times as large", excess)
                                : std::string(option.status().message()));
  }
  return InvalidArgument("no decomposition applies", passed_over);
}

// One dimension for each axis, in natural order, split as the signal is.
std::vector<ShardDimension> SplitLikeSignal(const Decomposition& decomposition, DimSpan extents) {
  std::vector<ShardDimension> dimensions;
  for (int64_t axis = 0; axis < std::ssize(extents); ++axis) {
    const int64_t room = decomposition.room[axis];
    dimensions.push_back({.axis = axis, .extent = extents[axis], .block = room, .room = room});
  }
  for (size_t i = 0; i < decomposition.mesh.size(); ++i) {
    dimensions[decomposition.axes[i]].mesh = decomposition.mesh[i];
  }
  return dimensions;
}

int64_t BlockOfRows(Folding matrix, int ranks) {
  return CeilDiv(matrix.rows, ranks) * matrix.columns;
}

// Hands each mesh axis on to the next axis of a slab's or a pencil's chain.
void ShiftSplits(const Decomposition& chain, std::vector<ShardDimension>& dimensions) {
  for (size_t i = chain.mesh.size(); i-- > 0;) {
    ShardDimension &gathered = dimensions[chain.axes[i]], &split = dimensions[chain.axes[i + 1]];
    split.block = split.room /= gathered.mesh.size;
    gathered.block = gathered.room *= gathered.mesh.size;
    split.mesh = std::exchange(gathered.mesh, MeshAxis());
  }
}

// Frequency k1 + rows * k2 is at (k1, k2), and a rank has a block of the k1.
void Stride(Folding passes, int64_t axis, std::vector<ShardDimension>& dimensions) {
  ShardDimension& low = dimensions[axis];
  low.extent = passes.rows;
  low.block = low.room = CeilDiv(passes.rows, low.mesh.size);
  const int64_t room = RoundUp(passes.columns, low.mesh.size);
  dimensions.insert(
      dimensions.begin() + axis + 1,
      {.axis = axis, .extent = passes.columns, .block = room, .room = room, .step = passes.rows});
}

ShardLayout SignalLayout(const FftPlan& plan) {
  const FftGeometry& geometry = plan.geometry;
  const Decomposition& decomposition = plan.decomposition;
  const bool real = geometry.real_axis >= 0;
  ShardLayout layout = {
      Shape(real ? geometry.real_type() : geometry.complex_type(),
            geometry.inverse() ? geometry.signal : geometry.problem.dims),
      SplitLikeSignal(decomposition, geometry.inverse() ? geometry.signal : geometry.given)};
  if (real) {
    ShardDimension& dimension = layout.dimensions[geometry.real_axis];
    dimension.block = dimension.room *= 2;
  }
  if (decomposition.folds_axis()) {
    layout.dimensions[decomposition.axes[0]].block = BlockOfRows(decomposition.signal, plan.ranks);
  }
  return layout;
}

ShardLayout SpectrumLayout(const FftPlan& plan) {
  const FftGeometry& geometry = plan.geometry;
  const Decomposition& decomposition = plan.decomposition;
  const Dims& order = geometry.spectrum_order;
  std::vector<ShardDimension> natural =
      SplitLikeSignal(decomposition, geometry.inverse() ? geometry.given : geometry.spectrum);
  if (decomposition.folds_axis()) {
    natural[decomposition.axes[0]].block = BlockOfRows(decomposition.spectrum, plan.ranks);
  } else if (geometry.problem.transposed && decomposition.kind != FftDecomposition::kBatch) {
    ShiftSplits(decomposition, natural);
  }
  ShardLayout layout = {Shape(geometry.complex_type(), geometry.inverse()
                                                           ? geometry.problem.dims
                                                           : SelectDims(geometry.spectrum, order))};
  for (int64_t axis = 0; axis < geometry.rank(); ++axis) {
    layout.dimensions.emplace_back(natural[order[axis]]).axis = axis;
  }
  if (decomposition.strided_spectrum) {
    Stride(decomposition.passes, InversePermutation(order)[decomposition.axes[0]],
           layout.dimensions);
  }
  return layout;
}

}  // namespace

absl::StatusOr<FftPlan> PlanFft(const FftProblem& problem, int ranks,
                                const FftOverrides& overrides) {
  if (ranks < 1 || ranks > kMaxDevices) {
    return InvalidArgument("expected 1 to ", kMaxDevices, " ranks, found ", ranks);
  }
  FftPlan plan = {.ranks = ranks};
  XL_ASSIGN_OR_RETURN(plan.geometry, FftGeometry::Of(problem));
  const bool overridden = overrides.decomposition.has_value() || !overrides.mesh.empty();
  if (ranks == 1 && !overridden) {
    ChooseForOneRank(plan);
  } else {
    XL_RETURN_IF_ERROR(overridden ? ChooseAsAsked(overrides, plan) : Choose(plan));
  }
  plan.input = SignalLayout(plan);
  plan.output = SpectrumLayout(plan);
  if (plan.geometry.inverse()) std::swap(plan.input, plan.output);
  return plan;
}

}  // namespace xla_like
