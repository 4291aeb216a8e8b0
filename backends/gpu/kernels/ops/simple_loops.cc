// The instructions that are a few plain loops.

#include "xla_like/backends/common/array_layout.h"
#include "xla_like/backends/common/elemental/random_bits.h"
#include "xla_like/backends/gpu/kernels/codegen/scalar_code.h"
#include "xla_like/backends/gpu/kernels/fusion/loop_kernel.h"
#include "xla_like/backends/gpu/kernels/ops/operations.h"
#include "xla_like/core/status.h"

namespace xla_like::kernels::cuda {

void CompileMap(const HloInstruction& map, GpuKernel& kernel) {
  Graph graph({map.shape().element_count()});
  std::vector<Element> arguments;
  for (int32_t i = 0; i < map.operand_count(); ++i) {
    const ElementType type = map.operand(i)->shape().type();
    arguments.push_back(LoadElement(graph, type, {.buffer = i, .strides = {ByteWidth(type)}}));
  }
  StoreElement(EmitResults(*map.to_apply(), graph, arguments)[0],
               {.strides = {ByteWidth(map.shape().type())}});
  AddLoops(kernel, {Loop(graph)});
}

void CompilePad(const HloInstruction& pad, GpuKernel& kernel) {
  const Shape& operand = pad.operand(0)->shape();
  const ElementType type = operand.type();
  Graph fill({pad.shape().element_count()});
  StoreElement(LoadElement(fill, type, {.buffer = 1, .strides = {0}}),
               {.strides = {ByteWidth(type)}});
  AddLoops(kernel, {Loop(fill)});

  const Dims strides = ByteStrides(operand);
  const PaddedLayout layout(ByteWidth(type), operand.dims(), strides, pad.padding());
  Graph copy(layout.kept);
  StoreElement(LoadElement(copy, type, {0, layout.from_offset, strides}),
               {0, layout.to_offset, layout.to_strides});
  AddLoops(kernel, {Loop(copy)});
}

absl::Status CompileRngBitGenerator(const HloInstruction& generator, GpuKernel& kernel) {
  XL_ASSIGN_OR_RETURN(const RandomBits random, EmitRandomBits(generator));
  const bool trims = random.scratch_bytes > 0;
  const Place bits = trims ? kernel.ReserveScratch(random.scratch_bytes) : Place::Result(1);
  AddLoops(kernel, {Loop(random.bits, {.results = {bits}}), Loop(random.next_state)});
  if (trims)
    AddLoops(kernel, {Loop(random.trim, {.operands = {bits}, .results = {Place::Result(1)}})});
  return absl::OkStatus();
}

}  // namespace xla_like::kernels::cuda
