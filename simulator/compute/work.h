// Counts what an instruction does, whatever the machine.

#ifndef XLA_LIKE_SIMULATOR_COMPUTE_WORK_H_
#define XLA_LIKE_SIMULATOR_COMPUTE_WORK_H_

#include <vector>

#include "xla_like/hlo/module.h"

namespace xla_like::simulator {

// `batch` products of a matrix [rows, terms] by a matrix [terms, columns].
struct MatrixProduct {
  ElementType type;
  double batch, rows, terms, columns;

  double operations() const { return (IsComplex(type) ? 8 : 2) * batch * rows * terms * columns; }
};

// Counts of the kinds of work that VectorUnit prices. An element of over 4 bytes counts for more.
struct Work {
  double simple = 0, divide = 0, function = 0, reduce = 0, row = 0, transpose = 0, index = 0,
         window = 0, sort = 0, fft = 0, random = 0;
  int fft_axes = 0;
  std::vector<MatrixProduct> products;
  // A custom call whose work is not known, if there is one.
  const HloInstruction* unknown = nullptr;

  // Arithmetic, without moves.
  double operations() const;
};

// A fusion counts as its members.
Work CountWork(const HloInstruction& instruction);

// How much of an array operand the instruction reads, leaving out what it only updates.
double BytesRead(const HloInstruction& instruction, int operand);

// Of a dynamic-update-slice or scatter, or a fusion that ends in one.
struct Update {
  int operand = -1;  // That is updated; -1 for any other instruction.
  double bytes = 0;
};
Update UpdateOf(const HloInstruction& instruction);

}  // namespace xla_like::simulator

#endif  // XLA_LIKE_SIMULATOR_COMPUTE_WORK_H_
