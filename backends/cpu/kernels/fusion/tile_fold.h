// Folds the tiles that a program computes with one associative operation.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_TILE_FOLD_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_TILE_FOLD_H_

#include <cstddef>
#include <cstdint>

#include "xla_like/backends/cpu/kernels/tile/program.h"

namespace xla_like::kernels {

// Narrow floats accumulate in f32. Long sums are taken in pairs, for accuracy, in an order that
// does not depend on the number of threads.
class TileFold {
 public:
  // The program's box, and so each tile, is a matrix to be folded along its rows or its columns.
  struct Matrix {
    int64_t columns;
    bool along_rows;
  };

  // With `continues`, the results already hold a fold, which takes the place of the initial value.
  // They must then have a lane type.
  TileFold(Program program, Matrix matrix, LaneOp op, ElementType type, bool continues);

  // `first_result` is where the fold for the first point of the box goes.
  void Run(const KernelArguments& arguments, int64_t first_result) const;

  const Program& program() const { return program_; }

 private:
  int64_t partial_bytes() const { return program_.tile_elements() * width_; }
  void Combine(const std::byte* a, const std::byte* b, std::byte* out, int64_t count,
               uint32_t splats = 0) const {
    (count == 1 ? combine_one_ : combine_)(a, b, nullptr, out, count, splats);
  }
  const std::byte* FoldTile(const std::byte* tile, int64_t& count, std::byte* spare) const;
  int64_t FoldTiles(Program::Frame& frame, int64_t first, int64_t tiles, std::byte* total) const;
  void Finish(const Program::Frame& frame, std::byte* total, int64_t count,
              std::byte* results) const;
  void RunInParts(const KernelArguments& arguments, int64_t first, std::byte* results) const;

  Program program_;
  Matrix matrix_;
  bool continues_;
  int64_t width_;
  int64_t result_width_;
  LaneKernel combine_;
  LaneKernel combine_one_;
  LaneKernel narrow_ = nullptr;
  RowFold fold_rows_;
};

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FUSION_TILE_FOLD_H_
