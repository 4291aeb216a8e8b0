// Reads a chain of instructions as passes over an array, each a transform along one axis.
//
// An element's index is written in digits of mixed radix. A reshape or transpose only regroups the
// digits. A transform replaces those of its axis with a new one, and an all-to-all replaces those
// that select the receiver with one that names the sender.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_H_

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "xla_like/backends/cpu/kernels/fft/digit_tree.h"
#include "xla_like/hlo/module.h"

namespace xla_like::kernels::fft {

// The matrix whose element (j, k) is exp(-2 pi i step j k / order).
struct Twiddles {
  int64_t rows, columns, step, order;
};

// A multiplication by an array that is broadcast.
struct Table {
  std::variant<const HloInstruction*, Twiddles> array;
  Digits digits;  // Of the array.
  Digits axis;    // Of the pass's axis, at the time.
};

struct Exchange {
  const HloInstruction* all_to_all = nullptr;
  Digits receiver;  // In the sender's array.
  Digits sender;    // In the receiver's.
};

struct Pass {
  std::optional<FftType> type;  // A pass without one copies.
  int64_t length = 1;           // As in TileTransform.
  // The axis as it is read and written. Only so many of its elements count; others are zero.
  Digits loaded, stored;
  int64_t loaded_count = 1, stored_count = 1;
  Digits batch;  // All other digits.
  std::vector<Table> before, after;
  // A factor that comes before the transform stays there, as it may keep the sums in range.
  double input_scale = 1, scale = 1;

  Exchange gather;   // Only the first pass has one. Its sender is among `loaded`.
  Exchange scatter;  // Its receiver is all among `stored`, or all among `batch`.
};

struct Chain {
  DigitTree digits;
  Digits input, output;  // In row-major order.
  std::vector<Pass> passes;
  int64_t element_bytes = 0;  // Of a complex number. Only the input and output may be real.
};

// In both of these, each instruction is the ChainOperand of the next. Returns the length of the
// longest chain that they begin with.
size_t LongestChain(InstructionSpan instructions);
std::optional<Chain> TraceChain(InstructionSpan instructions);

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_CHAIN_H_
