#include "xla_like/backends/cpu/kernels/fft/chain.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "xla_like/backends/cpu/kernels/fft/chain_completion.h"
#include "xla_like/backends/cpu/kernels/fft/chain_members.h"
#include "xla_like/backends/cpu/kernels/fft/tile_transform.h"
#include "xla_like/hlo/collective_groups.h"

namespace xla_like::kernels::fft {
namespace {

using enum HloOpcode;

// A larger tile would not stay in any cache.
constexpr int64_t kMaxTileBytes = 4608 << 10;
constexpr int64_t kMaxCopiedAxis = 4096;
constexpr int64_t kMinSplitLength = 256, kMaxWholeTwiddles = 16384;

// A divisor near the square root, or 1. Factors that fill whole lines count as nearer.
int64_t MiddleDivisor(int64_t number, bool both_are_lanes) {
  const auto waste = [](int64_t lanes) { return lanes % 8 == 0 ? 1.0 : 2 + 64.0 / lanes; };
  std::pair<double, int64_t> best(std::numeric_limits<double>::infinity(), 1);
  for (int64_t small = 2; small * small <= number && small <= kMaxTileBytes / kLineBytes; ++small) {
    if (number % small != 0) continue;
    const int64_t large = number / small;
    for (const int64_t high : {small, large}) {
      const double cost = large * waste(number / high) * (both_are_lanes ? waste(high) : 1);
      best = std::min(best, {cost, high});
    }
  }
  return best.second;
}

int64_t GroupSize(const HloInstruction& all_to_all) {
  const ModuleHeader& header = all_to_all.parent()->parent()->header();
  const DeviceGrid grid = {static_cast<int>(header.replica_count.value_or(1)),
                           static_cast<int>(header.num_partitions.value_or(1))};
  return CheckGroups(all_to_all.op(), grid).value_or(0);
}

// After a method has returned false, the tracer is of no more use.
class Tracer {
 public:
  explicit Tracer(const Shape& input)
      : input_is_real_(!IsComplex(input.type())), is_real_(input_is_real_) {
    for (const int64_t size : input.dims()) dims_.push_back(tree().New(size));
    chain_.input = AllDigits();
    chain_.element_bytes = ByteWidth(input.type()) * (is_real_ ? 2 : 1);
  }

  bool Add(const HloInstruction& instruction) {
    switch (instruction.opcode()) {
      case kReshape:
        return Reshape(instruction.shape().dims());
      case kTranspose:
        return Transpose(instruction.dimensions());
      case kFft:
        return AddFft(instruction);
      case kAllToAll:
        return AddAllToAll(instruction);
      case kPad:
      case kSlice:
        return Resize(instruction.shape().dims());
      default:
        return Multiply(instruction);
    }
  }

  // A last pass that only copies is better left to other kernels. Reals are only ever read by the
  // first pass, and written by the last.
  bool CanEnd() const {
    const std::vector<Pass>& passes = chain_.passes;
    if (passes.empty() || (!passes.back().type && passes.back().scatter.all_to_all == nullptr))
      return false;
    return input_is_real_ == (passes.front().type == FftType::kRfft) &&
           std::ranges::count(passes.begin(), passes.end() - 1, FftType::kIrfft, &Pass::type) == 0;
  }

  Chain Finish() && {
    chain_.output = AllDigits();
    CompleteChain(chain_);
    return std::move(chain_);
  }

 private:
  DigitTree& tree() { return chain_.digits; }

  Digits AllDigits() const {
    Digits all;
    for (const Digits& dim : dims_) all = Join(std::move(all), dim);
    return all;
  }

  // The last pass, unless its result has left the rank.
  Pass* OpenPass() {
    const bool is_open =
        !chain_.passes.empty() && chain_.passes.back().scatter.all_to_all == nullptr;
    return is_open ? &chain_.passes.back() : nullptr;
  }

  static bool HasNoAxisYet(const Pass& pass) {
    return !pass.type.has_value() && pass.loaded.empty() && pass.stored.empty();
  }

  bool IsAlong(const Pass* pass, const Digits& axis) {
    return pass != nullptr && tree().Leaves(pass->stored) == tree().Leaves(axis);
  }

  // The pass that left `axis` as it is, if the passes since treat all its elements alike.
  Pass* EarlierPassAlong(const Digits& axis) {
    for (auto pass = chain_.passes.rbegin(); pass != chain_.passes.rend(); ++pass) {
      if (pass->scatter.all_to_all != nullptr) break;
      if (IsAlong(&*pass, axis)) return &*pass;
      if (!pass->before.empty() || !pass->after.empty()) break;
    }
    return nullptr;
  }

  // An open pass that copies along `axis`. One that has resized the axis is put off until now.
  Pass& CopyAlong(const Digits& axis) {
    std::vector<Pass>& passes = chain_.passes;
    Pass* earlier = EarlierPassAlong(axis);
    if (earlier != nullptr && !earlier->type &&
        (earlier == &passes.back() || (earlier->after.empty() && earlier->scale == 1))) {
      std::rotate(earlier, earlier + 1, &passes.back() + 1);
      return passes.back();
    }
    Pass& pass = OpenPass() != nullptr && HasNoAxisYet(passes.back()) ? passes.back()
                                                                      : passes.emplace_back();
    pass.loaded = pass.stored = axis;
    pass.stored_count = tree().SizeOf(axis);
    for (Table& table : pass.after) table.axis = axis;
    return pass;
  }

  bool Reshape(DimSpan sizes) {
    Digits rest = AllDigits();
    dims_.clear();
    for (const int64_t size : sizes) {
      std::optional<Digits> dim = tree().TakeLeading(rest, size);
      if (!dim.has_value()) return false;
      dims_.push_back(*std::move(dim));
    }
    return true;
  }

  bool Transpose(DimSpan permutation) {
    const std::vector<Digits> old = dims_;
    for (size_t i = 0; i < old.size(); ++i) dims_[i] = old[permutation[i]];
    return true;
  }

  bool AddFft(const HloInstruction& fft) {
    const auto& [type, lengths] = fft.fft();
    const int64_t rank = std::ssize(dims_), first = rank - std::ssize(lengths);
    Dims order;
    for (int64_t dim = rank - 1; dim >= first; --dim) order.push_back(dim);
    // The real transform comes first, or for the inverse last. The others may have any order.
    if (type == FftType::kIrfft) std::ranges::reverse(order);
    const auto begin = order.begin() + (type == FftType::kRfft ? 1 : 0);
    const auto end = order.end() - (type == FftType::kIrfft ? 1 : 0);
    const auto resized =
        std::find_if(begin, end, [&](int64_t dim) { return IsAlong(OpenPass(), dims_[dim]); });
    if (resized != end) std::rotate(begin, resized, resized + 1);
    const bool inverse = type == FftType::kIfft || type == FftType::kIrfft;
    const FftType complex_type = inverse ? FftType::kIfft : FftType::kFft;
    for (const int64_t dim : order) {
      const int64_t length = lengths[dim - first];
      const bool done = dim == rank - 1 && type != complex_type
                            ? Transform(dims_[dim], type, length, fft.shape().dim(dim))
                            : TransformComplex(dims_[dim], complex_type, length);
      if (!done) return false;
    }
    return true;
  }

  // Transforms that are too long for a tile, or too few for its lanes, are folded into a matrix:
  // its columns are transformed, multiplied by twiddles, and then its rows.
  bool TransformComplex(Digits& dim, FftType type, int64_t length) {
    const bool few = tree().SizeOf(AllDigits()) / length * chain_.element_bytes < kLineBytes;
    const bool folds = few ? length >= kMinSplitLength
                           : TileTransform::EstimateTileBytes(type, length) > kMaxTileBytes / 2;
    const int64_t rows = folds ? MiddleDivisor(length, true) : 1, columns = length / rows;
    Digits low = dim;
    std::optional<Digits> high = tree().TakeLeading(low, rows);
    if (rows == 1 || !high.has_value()) return Transform(dim, type, length, length);
    if (!Transform(*high, type, rows, rows)) return false;
    // Two small tables stand for a large one.
    Digits rest = *high;
    int64_t step = rows;
    const int64_t coarse = length > kMaxWholeTwiddles ? MiddleDivisor(rows, false) : 1;
    for (const int64_t size : {coarse, rows / coarse}) {
      if (size == 1) continue;
      step /= size;
      const Twiddles twiddles = {size, columns, type == FftType::kFft ? step : length - step,
                                 length};
      const Digits part = tree().TakeLeading(rest, size).value_or(Digits());
      chain_.passes.back().after.push_back({twiddles, Join(part, low), *high});
    }
    if (!Transform(low, type, columns, columns)) return false;
    dim = Join(low, *high);
    return true;
  }

  bool Transform(Digits& dim, FftType type, int64_t length, int64_t result_size) {
    Pass& pass = CopyAlong(dim);
    pass.type = type;
    pass.length = length;
    pass.before = std::exchange(pass.after, {});
    pass.input_scale = std::exchange(pass.scale, 1);
    pass.loaded_count = std::exchange(pass.stored_count, result_size);
    pass.stored = dim = tree().New(result_size);
    is_real_ = type == FftType::kIrfft;
    return TileTransform::EstimateTileBytes(type, length) <= kMaxTileBytes;
  }

  bool Resize(DimSpan sizes) {
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      const int64_t size = sizes[dim], old_size = tree().SizeOf(dims_[dim]);
      if (size == old_size) continue;
      if (std::max(size, old_size) > kMaxTileBytes / kLineBytes) return false;
      Pass* earlier = EarlierPassAlong(dims_[dim]);
      Pass& pass = earlier != nullptr ? *earlier : CopyAlong(dims_[dim]);
      pass.stored_count = std::min(pass.stored_count, size);
      pass.stored = dims_[dim] = tree().New(size);
    }
    return true;
  }

  bool Multiply(const HloInstruction& instruction) {
    const HloInstruction& factor = *instruction.operand(1 - ChainOperand(instruction).value_or(0));
    const std::optional<double> scale = RealSplat(factor);
    Pass* pass = OpenPass();
    // Zeros that pad an axis are not in the tile, but a table could turn them into NaN.
    if (pass == nullptr || (!scale && pass->stored_count < tree().SizeOf(pass->stored))) {
      pass = &chain_.passes.emplace_back();
    }
    if (scale.has_value()) {
      pass->scale *= instruction.opcode() == kDivide ? 1 / *scale : *scale;
      // The transform's own scale is yet to join it, in single precision.
      return std::abs(std::log2(std::abs(pass->scale))) < 64;
    }
    Table& table = pass->after.emplace_back(Table{factor.operand(0), {}, pass->stored});
    for (const int64_t dim : factor.dimensions()) table.digits = Join(table.digits, dims_[dim]);
    return !is_real_ && tree().SizeOf(table.digits) == factor.operand(0)->shape().element_count();
  }

  bool AddAllToAll(const HloInstruction& all_to_all) {
    const int64_t ranks = GroupSize(all_to_all);
    if (ranks == 0 || is_real_) return false;
    Digits& split = dims_[all_to_all.dimensions().front()];
    const Digits whole = split;
    const std::optional<Digits> receiver = tree().TakeLeading(split, ranks);
    if (!receiver.has_value()) return false;
    Pass* pass = OpenPass();
    const size_t in_batch =
        pass == nullptr ? 0 : Without(*receiver, tree().Leaves(pass->stored)).size();
    if (pass == nullptr || HasNoAxisYet(*pass) || (in_batch > 0 && in_batch < receiver->size())) {
      pass = &CopyAlong(tree().SizeOf(whole) <= kMaxCopiedAxis ? whole : *receiver);
    }
    pass->scatter.all_to_all = &all_to_all;
    pass->scatter.receiver = *receiver;
    pass->scatter.sender = tree().New(ranks);
    Digits& joined = dims_[all_to_all.dimensions().back()];
    joined = Join(pass->scatter.sender, joined);
    return true;
  }

  Chain chain_;
  std::vector<Digits> dims_;  // Of the last instruction's result.
  const bool input_is_real_;
  bool is_real_;
};

const Shape& InputShape(InstructionSpan instructions) {
  return instructions[0]->operand(ChainOperand(*instructions[0]).value_or(0))->shape();
}

}  // namespace

size_t LongestChain(InstructionSpan instructions) {
  Tracer tracer(InputShape(instructions));
  size_t longest = 0;
  for (size_t i = 0; i < instructions.size() && tracer.Add(*instructions[i]); ++i) {
    if (tracer.CanEnd()) longest = i + 1;
  }
  return longest;
}

std::optional<Chain> TraceChain(InstructionSpan instructions) {
  Tracer tracer(InputShape(instructions));
  for (const HloInstruction* instruction : instructions) {
    if (!tracer.Add(*instruction)) return std::nullopt;
  }
  if (!tracer.CanEnd()) return std::nullopt;
  return std::move(tracer).Finish();
}

}  // namespace xla_like::kernels::fft
