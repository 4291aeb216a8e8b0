#include "xla_like/backends/cpu/kernels/fusion/tile_fold.h"

#include <algorithm>
#include <cstring>

#include "xla_like/backends/cpu/kernels/kernel_support.h"

namespace xla_like::kernels {
namespace {

constexpr int64_t kMaxTilesInSequence = 64;
// A long fold with few results is always cut into this many parts, which threads may share.
constexpr int64_t kParts = 8;
constexpr int64_t kMinTilesForParts = 256;

}  // namespace

TileFold::TileFold(Program program, Matrix matrix, LaneOp op, ElementType type, bool continues)
    : program_(std::move(program)), matrix_(matrix), continues_(continues) {
  const ElementType lane = LaneTypeOf(type);
  width_ = ByteWidth(lane);
  result_width_ = ByteWidth(type);
  combine_ = FindExactKernel(op, lane, Extent::kManyElements);
  combine_one_ = FindExactKernel(op, lane, Extent::kOneElement);
  fold_rows_ = FindRowFold(op, lane);
  if (type != lane) narrow_ = FindConversionKernel(lane, type, Extent::kManyElements);
}

// Folds a tile of `count` points, and changes `count` to the number of results.
const std::byte* TileFold::FoldTile(const std::byte* tile, int64_t& count, std::byte* spare) const {
  const int64_t columns = std::min(matrix_.columns, count);
  int64_t rows = columns == count ? 1 : count / columns;
  count = matrix_.along_rows ? rows : columns;
  if (matrix_.along_rows) {
    fold_rows_(tile, rows, columns, spare);
    return spare;
  }
  const int64_t row_bytes = columns * width_;
  for (; rows > 1; rows /= 2, tile = spare) {
    Combine(tile, tile + rows / 2 * row_bytes, spare, rows / 2 * columns);
    if (rows % 2 != 0) Combine(spare, tile + (rows - 1) * row_bytes, spare, columns);
  }
  return tile;
}

// Returns the number of results that it left in `total`.
int64_t TileFold::FoldTiles(Program::Frame& frame, int64_t first, int64_t tiles,
                            std::byte* total) const {
  std::byte* spare = XL_STACK_ARRAY(std::byte, partial_bytes());
  if (tiles > kMaxTilesInSequence) {
    const int64_t count = FoldTiles(frame, first, tiles / 2, total);
    FoldTiles(frame, first + tiles / 2, tiles - tiles / 2, spare);
    Combine(total, spare, total, count);
    return count;
  }
  int64_t count = frame.RunTile(first);
  const std::byte* folded = FoldTile(frame.reduced(), count, total);
  if (folded != total) std::memcpy(total, folded, count * width_);
  for (int64_t tile = first + 1; tile < first + tiles; ++tile) {
    count = frame.RunTile(tile);
    folded = FoldTile(frame.reduced(), count, spare);
    Combine(total, folded, total, count);
  }
  return count;
}

void TileFold::Finish(const Program::Frame& frame, std::byte* total, int64_t count,
                      std::byte* results) const {
  results += frame.first_result() * result_width_;
  if (continues_) return Combine(results, total, results, count);
  Combine(frame.initial(), total, narrow_ == nullptr ? results : total, count, 1);
  if (narrow_ != nullptr) narrow_(total, nullptr, nullptr, results, count, 0);
}

void TileFold::RunInParts(const KernelArguments& arguments, int64_t first,
                          std::byte* results) const {
  // The first tile is left to the frame that finishes, which learns from it where the results go.
  const int64_t tiles = program_.tiles_per_result() - 1;
  const auto start_of = [=](int64_t part) { return first + 1 + tiles * part / kParts; };
  std::byte* totals = XL_STACK_ARRAY(std::byte, (kParts + 1) * partial_bytes());
  const auto run_parts = [&](int64_t begin, int64_t end) {
    program_.WithFrame(arguments, [&](Program::Frame& frame) {
      for (int64_t part = begin; part < end; ++part) {
        FoldTiles(frame, start_of(part), start_of(part + 1) - start_of(part),
                  totals + (part + 1) * partial_bytes());
      }
    });
  };
  ParallelFor(arguments.workers, kParts, tiles / kParts * program_.work_per_tile(), run_parts);
  program_.WithFrame(arguments, [&](Program::Frame& frame) {
    const int64_t count = FoldTiles(frame, first, 1, totals);
    for (int64_t part = 1; part <= kParts; ++part) {
      Combine(totals, totals + part * partial_bytes(), totals, count);
    }
    Finish(frame, totals, count, results);
  });
}

void TileFold::Run(const KernelArguments& arguments, int64_t first_result) const {
  std::byte* results = arguments.results[0] + first_result * result_width_;
  const int64_t tiles = program_.tiles_per_result();
  const int64_t blocks = program_.num_tiles() / tiles;
  if (blocks < kParts && tiles >= kMinTilesForParts) {
    for (int64_t block = 0; block < blocks; ++block) RunInParts(arguments, block * tiles, results);
    return;
  }
  const auto run_blocks = [&](int64_t begin, int64_t end) {
    program_.WithFrame(arguments, [&](Program::Frame& frame) {
      std::byte* total = XL_STACK_ARRAY(std::byte, partial_bytes());
      for (int64_t block = begin; block < end; ++block) {
        const int64_t count = FoldTiles(frame, block * tiles, tiles, total);
        Finish(frame, total, count, results);
      }
    });
  };
  ParallelFor(arguments.workers, blocks, tiles * program_.work_per_tile(), run_blocks);
}

}  // namespace xla_like::kernels
