// Runs HLO text on the CUDA device and on the CPU, and compares.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_TEST_SUPPORT_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_TEST_SUPPORT_H_

#include <string>
#include <vector>

#include "xla_like/core/test_support.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::cuda {

enum class Inputs : uint8_t {
  kSmall,    // Integers from -4 to 4, on which sums are exact in any order.
  kSpread,   // Integers from -4 to 300.
  kExtreme,  // Special values, any bits, and ordinary numbers.
};

struct Case {
  // Computations, of which the last is the entry. It may call add_f32 and the like, for any of add,
  // multiply, maximum, minimum, subtract, and, or and xor.
  std::string text;
  Inputs inputs = Inputs::kSmall;
  // Relative to the larger of 1 and a result's size.
  double tolerance = 0;
  bool is_prepared = true;
  std::vector<Literal> arguments;  // In place of drawn ones.
};

// The text of an entry with the parameters a, b, c and so on. The last instruction is the root.
std::string Entry(const std::vector<std::string>& parameters, absl::string_view instructions);

// Each round of --gtest_repeat gets new ones.
int NextSeed();

// Compiles all cases at once, as a module's kernels are. Every kernel also runs in place wherever
// it says that it may. Arrays are no better aligned than the runtime promises.
void ExpectSameAsCpu(const std::vector<Case>& cases);

// Parses, and applies PrepareModule.
absl::StatusOr<std::unique_ptr<HloModule>> Prepare(absl::string_view text, int replicas = 1);

// The entry's kernels and collectives, joined by spaces: a kernel's note, or else the opcode.
std::string StepsOf(absl::string_view text, int replicas = 1);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_TEST_SUPPORT_H_
