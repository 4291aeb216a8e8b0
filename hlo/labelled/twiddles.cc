#include "xla_like/hlo/labelled/twiddles.h"

#include <algorithm>
#include <numbers>

namespace xla_like::labelled {
namespace {

using enum HloOpcode;

constexpr Label kFine = -2;
// With this one the tables are small, and splitting the transformed axis fuses best.
constexpr int64_t kAmpleDivisor = 16;

// Near the square root. The exchange that follows fuses if it deals out whole coarse steps, and
// multiples of 8 fill vectors.
int64_t FineSize(int64_t count, int64_t peers) {
  const std::vector<int64_t> divisors = SmallDivisors(count);
  return std::ranges::min(divisors, {}, [&](int64_t fine) {
    return count / fine * (fine % 8 == 0 ? 1 : 2) * (count / fine % peers == 0 ? 1 : 4);
  });
}

}  // namespace

std::vector<int64_t> SmallDivisors(int64_t number) {
  std::vector<int64_t> divisors;
  for (int64_t divisor = 1; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return divisors;
}

LabelledArray Polar(LabelledArray turns, double modulus, ElementType type) {
  turns.Apply(kMultiply, 2 * std::numbers::pi);
  const auto part = [&](HloOpcode function) {
    return LabelledArray(turns).Apply(function).Apply(kMultiply, modulus).Convert(RealType(type));
  };
  return part(kCos).Apply(kComplex, part(kSin));
}

// A table for every element would cost more than the transform. With one index as coarse + fine,
// the factor is a product from two small tables.
void MultiplyByTwiddles(LabelledArray& x, Label whole, Label split, LabelledArray position,
                        int64_t peers, int64_t length, double scale) {
  const int64_t count = x.size(whole), block = x.size(split);
  const auto iota = [&](Label label, int64_t size, int64_t step) {
    return LabelledArray::Iota(x.builder(), ElementType::kF64, label, size).Apply(kMultiply, step);
  };
  position.Apply(kMultiply, block);
  const auto along_split = [&](int64_t step) {
    return iota(split, block / step, step).Apply(kAdd, position);
  };
  const auto multiply = [&](LabelledArray k, const LabelledArray& j, double modulus) {
    x.Apply(kMultiply, Polar(k.Apply(kMultiply, j).Apply(kDivide, length), modulus, x.type()));
  };
  const int64_t of_block = SmallDivisors(block).back(), of_count = FineSize(count, peers);
  if (std::max(of_block, of_count) == 1) {
    multiply(along_split(1), iota(whole, count, 1), scale);
  } else if (of_count < std::min(of_block, kAmpleDivisor)) {
    x.Split(split, kFine, of_block);
    multiply(along_split(of_block), iota(whole, count, 1), scale);
    multiply(iota(kFine, of_block, 1), iota(whole, count, 1), 1);
    x.Merge(split, kFine);
  } else {
    x.Split(whole, kFine, of_count);
    multiply(along_split(1), iota(whole, count / of_count, of_count), scale);
    multiply(along_split(1), iota(kFine, of_count, 1), 1);
    x.Merge(whole, kFine);
  }
}

}  // namespace xla_like::labelled
