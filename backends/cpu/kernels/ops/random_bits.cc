#include "xla_like/backends/common/elemental/random_bits.h"

#include <optional>

#include "xla_like/backends/cpu/kernels/ops/operations.h"
#include "xla_like/backends/cpu/kernels/tile/program.h"

namespace xla_like::kernels {
namespace {

class RandomBitsKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& generator) {
    XL_ASSIGN_OR_RETURN(const RandomBits random, EmitRandomBits(generator));
    XL_ASSIGN_OR_RETURN(next_state_, Program::Compile(random.next_state));
    if (Product(random.bits.dims()) == 0) return absl::OkStatus();
    XL_ASSIGN_OR_RETURN(bits_, Program::Compile(random.bits));
    if (random.scratch_bytes == 0) return absl::OkStatus();
    ReserveScratch(random.scratch_bytes);
    XL_ASSIGN_OR_RETURN(trim_, Program::Compile(random.trim));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    std::byte* bits = trim_ ? arguments.scratch : arguments.results[1];
    if (bits_) bits_->Run({arguments.operands, &bits, nullptr, arguments.workers});
    if (trim_) trim_->Run({&bits, &arguments.results[1], nullptr, arguments.workers});
    next_state_.Run(arguments);
  }

 private:
  Program next_state_;
  std::optional<Program> bits_, trim_;
};

}  // namespace

KernelOr CompileRngBitGenerator(const HloInstruction& generator) {
  return MakeKernel<RandomBitsKernel>(generator);
}

}  // namespace xla_like::kernels
