// The ways of moving data that a loop over the result's indices does not express.

#include <algorithm>

#include "xla_like/backends/common/elemental/element.h"
#include "xla_like/backends/cpu/kernels/copy/padded_copy.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"
#include "xla_like/backends/cpu/kernels/tile/program.h"

namespace xla_like::kernels {
namespace {

class SameBytesKernel : public Kernel {
 public:
  absl::Status Compile(const Shape& shape) {
    copy_ = StridedCopy(1, {shape.byte_size()}, {1}, {1});
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    if (arguments.operands[0] == arguments.results[0]) return;
    copy_.Run(arguments.operands[0], arguments.results[0], arguments.workers);
  }

  bool MayOverwrite(int, int) const override { return true; }

 private:
  StridedCopy copy_;
};

// A bitcast-convert to or from a type of under 8 bits, which has a byte to each element. The first
// element is in the lowest bits.
class RepackKernel : public Kernel {
 public:
  absl::Status Compile(const Shape& from, const Shape& to) {
    const bool packs = BitWidth(from.type()) < BitWidth(to.type());
    const Shape& wide = packs ? to : from;
    const ElementType part = (packs ? from : to).type();
    const ElementType whole = BitWidth(wide.type()) < 8 ? wide.type() : ElementType::kU8;
    const int parts = BitWidth(whole) / BitWidth(part);

    Graph graph({wide.byte_size()});
    const Access whole_access = {.strides = {1}};
    const auto part_access = [=](int i) { return Access{.offset = i, .strides = {parts}}; };
    Expression bits =
        BitsOf(LoadElement(graph, packs ? part : whole, packs ? part_access(0) : whole_access));
    for (int i = 0; i < parts; ++i) {
      const int shift = i * BitWidth(part);
      if (!packs) StoreElement(ElementFromBits(part, bits >> shift), part_access(i));
      if (packs && i > 0) bits = bits | BitsOf(LoadElement(graph, part, part_access(i))) << shift;
    }
    if (packs) StoreElement(ElementFromBits(whole, bits), whole_access);
    XL_ASSIGN_OR_RETURN(program_, Program::Compile(graph));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override { program_.Run(arguments); }

 private:
  Program program_;
};

class PadKernel : public Kernel {
 public:
  explicit PadKernel(const Shape& shape, const Padding& padding)
      : copy_(ByteWidth(shape.type()), shape.dims(), ByteStrides(shape), padding) {}

  void Run(const KernelArguments& arguments) const override {
    copy_.Run(arguments.operands[0], arguments.operands[1], arguments.results[0],
              arguments.workers);
  }

 private:
  PaddedCopy copy_;
};

}  // namespace

KernelOr CompileReshape(const HloInstruction& reshape) {
  return MakeKernel<SameBytesKernel>(reshape.shape());
}

KernelOr CompileBitcastConvert(const HloInstruction& bitcast) {
  const Shape& from = bitcast.operand(0)->shape();
  if (std::min(BitWidth(from.type()), BitWidth(bitcast.shape().type())) >= 8) {
    return CompileReshape(bitcast);
  }
  return MakeKernel<RepackKernel>(from, bitcast.shape());
}

KernelOr CompilePad(const HloInstruction& pad) {
  return std::make_unique<PadKernel>(pad.operand(0)->shape(), pad.padding());
}

}  // namespace xla_like::kernels
