#include "xla_like/backends/gpu/kernels/fusion/loop_kernel.h"

#include <algorithm>

#include "xla_like/backends/common/array_layout.h"
#include "xla_like/backends/common/fusion/fusion_emitter.h"
#include "xla_like/backends/gpu/kernels/codegen/loop_writer.h"
#include "xla_like/backends/gpu/kernels/fusion/transposing_loop.h"
#include "xla_like/core/alignment.h"
#include "xla_like/core/status.h"

namespace xla_like::kernels::cuda {
namespace {

using absl::StrCat;

constexpr size_t kMaxPartsPerLaunch = 32;
// Asked about every operand of a long concatenate, MayOverwrite would take quadratic time.
constexpr size_t kMaxPartsInPlace = 256;

// Returns the number of blocks.
int64_t AddPart(KernelSource& source, size_t number, const Loop& loop) {
  const int width = loop.VectorWidth(loop.last());
  const int64_t units = Product(loop.dims) / width;
  // Each thread keeps a vector's worth of loads in flight, unless that leaves too few threads.
  const int64_t runs = std::clamp<int64_t>(
      std::min(kVectorBytes / loop.WidestElement() / width, units / (kBusyThreads / 4)), 1,
      std::min(loop.MaxLanes() / width, 8));
  source.Add("XL_INLINE void Part$0(Arrays p, uint32 block) {", number);
  source.AddIndexType(units * width);
  source.Add("const Index first = Index(block) * $0 + threadIdx.x;", runs * kThreads);
  Points points = {.dimension = loop.last(), .width = width};
  for (int run = 0; run < runs; ++run) {
    const std::string unit = StrCat("first + ", run * kThreads);
    source.Add("const Index point$0 = Lesser<Index>($1, $2) * $3;", run, unit, units - 1, width);
    points.runs.push_back(
        {source.AddCoordinates(StrCat("c", run, "_"), StrCat("point", run), loop.dims),
         StrCat(unit, " < ", units)});
  }
  LoopWriter(source, loop, std::move(points)).Store();
  source.Add("}");
  return CeilDiv(units, runs * kThreads);
}

void AddParts(GpuKernel& kernel, absl::Span<const Loop* const> parts) {
  KernelSource source;
  Dims blocks;
  for (const Loop* part : parts) blocks.push_back(AddPart(source, blocks.size(), *part));
  const int64_t total = source.AddRunOfParts(blocks);
  kernel.AddLaunch("loop", source, total);
}

void AllowOverwrites(GpuKernel& kernel, absl::Span<const Loop> parts) {
  if (parts.size() > kMaxPartsInPlace) return;
  for (const auto& [operand, result] : SafeOverwrites(parts))
    kernel.AllowOverwrite(operand, result);
}

// The updated array may stay where it is, unless the update is computed from other parts of it.
bool CanUpdateInPlace(absl::Span<const Loop> parts, int updated) {
  const auto reads = [=](const Loop& part) {
    return std::ranges::any_of(part.loads,
                               [&](NodeId load) { return part.AccessOf(load).buffer == updated; });
  };
  return std::ranges::none_of(parts, reads) ||
         std::ranges::count(SafeOverwrites(parts), std::pair(updated, 0)) > 0;
}

void AddRows(GpuKernel& kernel, const Loop& loop) {
  constexpr int64_t kWarp = 32, kMaxTeam = 512, kElementsEach = 16;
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

void AddLoops(GpuKernel& kernel, absl::Span<const Loop> loops) {
  std::vector<const Loop*> plain;
  for (const Loop& loop : loops) {
    if (Product(loop.dims) > 0 && !AddIfTransposing(kernel, loop)) plain.push_back(&loop);
  }
  for (size_t first = 0; first < plain.size(); first += kMaxPartsPerLaunch) {
    AddParts(kernel, absl::MakeConstSpan(plain).subspan(first, kMaxPartsPerLaunch));
  }
}

absl::Status CompileLoop(const HloInstruction& instruction, GpuKernel& kernel) {
  const Instructions roots = KernelRoots(instruction);
  const HloInstruction& root = *roots[0];
  const std::optional<int> updated = UpdatedOperand(instruction);
  const Dims& dims = (updated ? *root.operand(1) : root).shape().dims();
  std::vector<Loop> parts;
  FusionEmitter emitter(instruction);
  if (Product(dims) > 0) {
    XL_RETURN_IF_ERROR(emitter.ForEachPart(
        {Dims(dims.size(), 0), dims},
        [&](const Box& box) { emitter.StoreRoots(roots, box.Points()); },
        [&](const Box&) {
          parts.emplace_back(emitter.graph());
          return absl::OkStatus();
        }));
  }
  if (updated) {
    kernel.AddCopy(Place::Operand(*updated), Place::Result(0), root.shape().byte_size());
    if (CanUpdateInPlace(parts, *updated)) kernel.AllowOverwrite(*updated, 0);
  } else {
    AllowOverwrites(kernel, parts);
  }
  AddLoops(kernel, parts);
  return absl::OkStatus();
}

absl::Status CompileRows(const HloInstruction& fusion, GpuKernel& kernel) {
  Dims wide;
  for (const HloInstruction* member : fusion.to_apply()->instructions()) {
    if (member->opcode() == HloOpcode::kReduce) wide = member->operand(0)->shape().dims();
  }
  wide.erase(std::remove(wide.begin(), wide.end(), 1), wide.end());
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
