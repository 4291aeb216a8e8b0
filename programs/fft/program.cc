#include "xla_like/programs/fft/program.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/builder.h"
#include "xla_like/programs/fft/long_axis.h"

namespace xla_like {
namespace {

using labelled::Label;
using labelled::LabelledArray;
using programs::Decomposition;

constexpr size_t kMaxAxesOfOneFft = 3;

labelled::Peers PeersAlong(MeshAxis axis, int ranks) {
  if (axis.size == ranks) return {ranks};
  IdLists groups;
  for (int first = 0; first < ranks; ++first) {
    if (axis.PositionOf(first) != 0) continue;
    std::vector<int64_t>& group = groups.emplace_back();
    for (int64_t i = 0; i < axis.size; ++i) group.push_back(first + i * axis.stride);
  }
  return {axis.size, {.replica_groups = std::make_shared<const IdLists>(std::move(groups))}};
}

// Between transforms, every axis has its padded size.
class ProgramWriter {
 public:
  ProgramWriter(HloBuilder& builder, const FftPlan& plan)
      : plan_(plan),
        geometry_(plan.geometry),
        decomposition_(plan.decomposition),
        x_(builder, builder.Parameter(plan.input.shard()),
           LabelsOf(plan.input, geometry_.inverse())) {}

  HloInstruction* Write() {
    if (decomposition_.kind == FftDecomposition::kBatch) {
      TransformWholeAxes(geometry_.scale());
    } else if (decomposition_.folds_axis()) {
      WriteFolded();
    } else {
      WriteChain();
    }
    return x_.Arrange(LabelsOf(plan_.output, !geometry_.inverse())).value();
  }

 private:
  Dims LabelsOf(const ShardLayout& layout, bool is_spectrum) const {
    Dims labels;
    for (const ShardDimension& dimension : layout.dimensions) {
      const Label axis = is_spectrum ? geometry_.spectrum_order[dimension.axis] : dimension.axis;
      labels.push_back(dimension.step > 1 ? programs::FoldLabel(plan_) : axis);
    }
    return labels;
  }

  // The real axis comes first in a forward transform, and last in an inverse.
  void WriteFolded() {
    const bool is_real_axis = decomposition_.axes[0] == geometry_.real_axis;
    const bool whole_axes_first = is_real_axis == geometry_.inverse();
    if (whole_axes_first) TransformWholeAxes(1);
    programs::TransformLongAxis(plan_, x_);
    if (!whole_axes_first) TransformWholeAxes(1);
  }

  // Where it can, a transform comes before an exchange: that is the pair that fuses best.
  void WriteChain() {
    const bool transposed = geometry_.problem.transposed;
    const int64_t links = std::ssize(decomposition_.mesh);
    if (!geometry_.inverse() || (geometry_.problem.type == FftType::kIfft && !transposed)) {
      TransformWholeAxes(geometry_.scale());
      for (int64_t link = links - 1; link >= 0; --link) {
        Gather(link);
        Transform({decomposition_.axes[link]}, 1);
      }
      for (int64_t link = 0; link < links && !transposed; ++link) Scatter(link);
      return;
    }
    for (int64_t link = links - 1; link >= 0 && !transposed; --link) Gather(link);
    for (int64_t link = 0; link < links; ++link) {
      Transform({decomposition_.axes[link]}, 1);
      Scatter(link);
    }
    TransformWholeAxes(geometry_.scale());
  }

  void Gather(int64_t link) {
    const Dims& axes = decomposition_.axes;
    x_.Exchange(axes[link], axes[link + 1], PeersAlong(decomposition_.mesh[link], plan_.ranks));
  }

  void Scatter(int64_t link) {
    const Dims& axes = decomposition_.axes;
    x_.Exchange(axes[link + 1], axes[link], PeersAlong(decomposition_.mesh[link], plan_.ranks));
  }

  // Those that are not split in the signal.
  void TransformWholeAxes(double scale) {
    const DimSpan split = DimSpan(decomposition_.axes).first(decomposition_.mesh.size());
    std::vector<Dims> groups;
    for (auto axis = geometry_.axes.rbegin(); axis != geometry_.axes.rend(); ++axis) {
      if (std::ranges::count(split, *axis) > 0) continue;
      if (groups.empty() || groups.back().size() == kMaxAxesOfOneFft) groups.emplace_back();
      groups.back().insert(groups.back().begin(), *axis);
    }
    if (geometry_.inverse()) std::ranges::reverse(groups);
    for (const Dims& group : groups) Transform(group, std::exchange(scale, 1));
  }

  void Transform(const Dims& axes, double scale) {
    const bool inverse = geometry_.inverse();
    const bool real = axes.back() == geometry_.real_axis;
    const Dims& input = inverse ? geometry_.spectrum : geometry_.signal;
    Dims rooms;
    x_.MoveLast(axes);
    for (const Label axis : axes) {
      rooms.push_back(x_.size(axis));
      x_.Resize(axis, geometry_.given[axis], input[axis]);
    }
    const FftType complex_type = inverse ? FftType::kIfft : FftType::kFft;
    x_.Transform(real ? geometry_.problem.type : complex_type, axes,
                 SelectDims(geometry_.signal, axes));
    x_.Apply(HloOpcode::kMultiply, scale);
    if (real) rooms.back() = inverse ? rooms.back() * 2 : rooms.back() / 2;
    for (size_t i = 0; i < axes.size(); ++i) x_.Resize(axes[i], x_.size(axes[i]), rooms[i]);
  }

  const FftPlan& plan_;
  const FftGeometry& geometry_;
  const Decomposition& decomposition_;
  LabelledArray x_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HloModule>> BuildFftModule(const FftPlan& plan) {
  auto module = std::make_unique<HloModule>(
      absl::StrCat(absl::StrReplaceAll(NameOf(plan.decomposition.kind), {{"-", "_"}}), "_",
                   NameOf(plan.geometry.problem.type)));
  module->mutable_header().replica_count = plan.ranks;
  module->mutable_header().aliases.emplace_back();
  HloBuilder builder(*module, "main", {.replicas = plan.ranks});
  XL_ASSIGN_OR_RETURN(HloComputation * entry, builder.Build(ProgramWriter(builder, plan).Write()));
  module->set_entry(entry);
  module->UniquifyNames();
  return module;
}

FftTraffic TrafficOf(const HloModule& module) {
  FftTraffic traffic;
  for (const HloInstruction* instruction : module.entry()->instructions()) {
    if (instruction->opcode() != HloOpcode::kAllToAll) continue;
    const int64_t peers = instruction->shape().dim(instruction->dimensions()[0]);
    ++traffic.exchanges;
    traffic.bytes_per_rank += instruction->shape().byte_size() / peers * (peers - 1);
  }
  return traffic;
}

}  // namespace xla_like
