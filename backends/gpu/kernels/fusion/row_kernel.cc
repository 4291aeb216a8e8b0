#include "xla_like/backends/gpu/kernels/fusion/row_kernel.h"

#include <algorithm>

#include "xla_like/backends/common/array_layout.h"
#include "xla_like/backends/common/fusion/fusion_emitter.h"
#include "xla_like/backends/gpu/kernels/codegen/loop_writer.h"
#include "xla_like/backends/gpu/kernels/fusion/loop_kernel.h"
#include "xla_like/core/alignment.h"
#include "xla_like/core/status.h"

namespace xla_like::kernels::cuda {
namespace {

using absl::StrCat;

void AddRows(GpuKernel& kernel, const Loop& loop) {
  constexpr int64_t kMaxTeam = 512, kElementsEach = 16;
  const int width = loop.VectorWidth(loop.last());
  const int64_t rows = Product(loop.outer_dims()), units = loop.dims.back() / width;
  const int64_t team = std::clamp(PowerOfTwoFor(CeilDiv(units * width, kElementsEach)),
                                  std::min(PowerOfTwoFor(units), kWarp), kMaxTeam);
  const int threads = std::max<int>(static_cast<int>(team), kThreads / 2);
  KernelSource source;
  source.Add("XL_INLINE void Run(Arrays p, int64) {");
  source.AddIndexType(Product(loop.dims));
  source.Add(
      "const Index row = Index(blockIdx.x) * $0 + threadIdx.x / $1, member = threadIdx.x % $1;",
      threads / team, team);
  const std::vector<std::string> outer =
      source.AddCoordinates("r", StrCat("Lesser<Index>(row, ", rows - 1, ")"), loop.outer_dims());
  Points points = {{}, loop.last(), width, static_cast<int>(team), threads};
  for (int64_t first = 0; first < units; first += team) {
    Run& run = points.runs.emplace_back(outer, StrCat("row < ", rows));
    std::string unit = StrCat("(member + ", first, ")");
    if (first + team > units) {
      absl::StrAppend(&run.guard, " && ", unit, " < ", units);
      unit = StrCat("Lesser<Index>(", unit, ", ", units - 1, ")");
    }
    run.coordinates.push_back(StrCat(unit, " * ", width));
  }
  LoopWriter(source, loop, std::move(points)).Store();
  source.Add("}");
  kernel.AddLaunch("rows", source, CeilDiv(rows, threads / team), threads);
}

}  // namespace

Dims LongDims(const Shape& shape) {
  Dims dims = shape.dims();
  dims.erase(std::remove(dims.begin(), dims.end(), 1), dims.end());
  return dims;
}

absl::Status CompileRows(const HloInstruction& fusion, GpuKernel& kernel) {
  Dims wide;
  for (const HloInstruction* member : fusion.to_apply()->instructions()) {
    if (member->opcode() == HloOpcode::kReduce) wide = LongDims(member->operand(0)->shape());
  }
  const DimSpan narrow = DimSpan(wide).first(wide.size() - 1);
  FusionEmitter emitter(fusion);
  const auto emit = [&](const Box& box) {
    int result = 0;
    for (const HloInstruction* root : KernelRoots(fusion)) {
      const Shape& shape = root->shape();
      const IndexMap index = IndexBeforeReshape(
          shape.dims(), shape.element_count() == Product(wide) ? DimSpan(wide) : narrow,
          box.Points());
      emitter.Store(emitter.Evaluate(*root, index), shape, index, result++);
    }
  };
  return emitter.ForEachPart({Dims(wide.size(), 0), wide}, emit, [&](const Box&) {
    const Loop loop(emitter.graph(), {.outer_rank = static_cast<int>(narrow.size())});
    AllowOverwrites(kernel, {&loop, 1});
    AddRows(kernel, loop);
    return absl::OkStatus();
  });
}

}  // namespace xla_like::kernels::cuda
