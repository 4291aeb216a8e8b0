// Reduce-window and select-and-scatter. A thread walks a window in the order in which the CPU does.

#include <algorithm>

#include "xla_like/backends/gpu/kernels/codegen/scalar_code.h"
#include "xla_like/backends/gpu/kernels/ops/operations.h"
#include "xla_like/backends/gpu/kernels/ops/window_place.h"
#include "xla_like/core/alignment.h"

namespace xla_like::kernels::cuda {
namespace {

using absl::StrCat;

// Starts `Run` with a thread for each of `dims`, whose position is `i`.
std::vector<std::string> BeginPoints(KernelSource& source, DimSpan dims) {
  source.Add(R"(XL_INLINE void Run(Arrays p, int64) {
const Index i = Index(blockIdx.x) * $0 + threadIdx.x;
if (i >= $1) return;)",
             kThreads, Product(dims));
  return source.AddCoordinates("c", "i", dims);
}

std::vector<std::string> BeginLoop(KernelSource& source, DimSpan dims) {
  constexpr int64_t kMaxUnrolled = 32;
  source.Add("#pragma unroll $0\nfor (Index step = 0; step < $1; ++step) {",
             Product(dims) <= kMaxUnrolled ? kMaxUnrolled : 8, Product(dims));
  return source.AddCoordinates("w", "step", dims);
}

void BeginPlaces(KernelSource& source, const HloInstruction& instruction,
                 const std::vector<std::string>& windows) {
  const Dims& dims = instruction.operand(0)->shape().dims();
  const std::vector<std::string> places = BeginLoop(source, SizesOf(instruction.window()));
  AddWindowPlace(source, instruction.window(), dims, RowMajorStrides(dims), windows, places);
}

void AddTypes(KernelSource& source, const HloInstruction& instruction, DimSpan windows) {
  AddWindowTypes(source, instruction.operand(0)->shape(), instruction.window(),
                 std::max(Product(windows), Product(SizesOf(instruction.window()))));
}

// Leaves the offset of each window's choice at `choices`, or -1.
void AddSelect(const HloInstruction& instruction, Place choices, GpuKernel& kernel) {
  const ElementType type = instruction.shape().type();
  const Dims& windows = instruction.operand(1)->shape().dims();
  KernelSource source;
  AddTypes(source, instruction, windows);
  const std::vector<std::string> at = BeginPoints(source, windows);
  source.Add("Offset choice = -1;\n$0 best = {};", StorageOf(type));
  BeginPlaces(source, instruction, at);
  source.Add("const auto next = is_inside ? $0 : best;",
             ElementAt(source, Place::Operand(0), type, "offset"));
  source.Add("if (is_inside && (choice < 0 || !$0)) best = next, choice = offset;\n}",
             AddCall(source, *instruction.called()[0], {"best", "next"}));
  source.Add("(&At<Offset>($0))[i] = choice;\n}", source.Address(choices));
  kernel.AddLaunch("select", source, CeilDiv(Product(windows), kThreads));
}

// Each element asks the windows that may reach it whether they chose it.
void AddScatter(const HloInstruction& instruction, Place choices, GpuKernel& kernel) {
  const Shape& shape = instruction.shape();
  const Window& window = instruction.window();
  const Dims& windows = instruction.operand(1)->shape().dims();
  Dims nearby;
  for (size_t i = 0; i < window.size(); ++i) {
    const int64_t reach = (window[i].size - 1) * window[i].window_dilation;
    nearby.push_back(std::min(reach / window[i].stride + 1, windows[i]));
  }
  KernelSource source;
  AddTypes(source, instruction, windows);
  AddReducer(source, *instruction.called()[1], /*exactly=*/true);
  const std::vector<std::string> at = BeginPoints(source, shape.dims());
  source.Add("auto state = $0;", LoadState(source, {shape.type()}, 2, "0"));
  std::vector<std::string> candidate = BeginLoop(source, nearby);
  for (size_t i = 0; i < window.size(); ++i) {
    if (nearby[i] == windows[i]) continue;
    source.Add(
        "const Offset x$0 = (Offset($1) * $2 + $3) / $4 - $5 + Offset($6);\nif (x$0 < 0 || x$0 >= "
        "$7) continue;",
        i, at[i], window[i].base_dilation, window[i].padding_low, window[i].stride, nearby[i] - 1,
        candidate[i], windows[i]);
    candidate[i] = StrCat("x", i);
  }
  source.Add("const Index from = $0;", OffsetAt(candidate, RowMajorStrides(windows), "Index"));
  source.Add("if ((&At<Offset>($0))[from] == i) state = R::Apply(state, $1);\n}",
             source.Address(choices), LoadState(source, {shape.type()}, 1, "from"));
  AddStateStore(source, {shape.type()}, "state", "i");
  source.Add("}");
  kernel.AddLaunch("scatter_selected", source, CeilDiv(shape.element_count(), kThreads));
}

}  // namespace

void CompileReduceWindow(const HloInstruction& reduce, GpuKernel& kernel) {
  const ElementTypes types = TypesOf(reduce.shape());
  const Dims windows = reduce.shape().Leaves()[0].dims();
  KernelSource source;
  AddTypes(source, reduce, windows);
  AddReducer(source, *reduce.to_apply(), /*exactly=*/true);
  const std::vector<std::string> at = BeginPoints(source, windows);
  source.Add("const auto initial = $0;\nauto state = initial;",
             LoadState(source, types, std::ssize(types), "0"));
  BeginPlaces(source, reduce, at);
  source.Add("state = R::Apply(state, is_inside ? $0 : initial);\n}",
             LoadState(source, types, 0, "offset"));
  AddStateStore(source, types, "state", "i");
  source.Add("}");
  kernel.AddLaunch("reduce_window", source, CeilDiv(Product(windows), kThreads));
}

void CompileSelectAndScatter(const HloInstruction& instruction, GpuKernel& kernel) {
  const Place choices =
      kernel.ReserveScratch(std::max<int64_t>(instruction.operand(1)->shape().element_count(), 1) *
                            int64_t{sizeof(int64_t)});
  AddSelect(instruction, choices, kernel);
  AddScatter(instruction, choices, kernel);
}

}  // namespace xla_like::kernels::cuda
