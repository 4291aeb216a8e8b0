#include "xla_like/backends/cpu/collectives/reduce_kernels.h"

#include <cmath>
#include <complex>
#include <cstring>
#include <random>

#include "xla_like/backends/cpu/simd/for_each_target.h"
#include "xla_like/core/narrow_float.h"

namespace xla_like {
namespace {

using enum ReductionKind;
using Bytes = std::vector<std::byte>;

template <typename T>
T Load(const std::byte* from, int64_t width = sizeof(T)) {
  T value = {};
  std::memcpy(&value, from, width);
  return value;
}

int64_t Wrap(ElementType type, uint64_t bits) {
  const int spare = 64 - (type == ElementType::kPred ? 1 : BitWidth(type));
  return IsSigned(type) ? static_cast<int64_t>(bits << spare) >> spare : bits << spare >> spare;
}

uint64_t CombineIntegers(ElementType type, ReductionKind kind, uint64_t a, uint64_t b) {
  const bool less = IsSigned(type) ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
  const uint64_t sum = type == ElementType::kPred ? a | b : a + b;
  const uint64_t results[] = {sum, a * b, less ? a : b, less ? b : a, a & b, a | b, a ^ b};
  return Wrap(type, results[static_cast<int>(kind)]);
}

template <typename T>
T CombineReals(ReductionKind kind, T a, T b) {
  if (kind == kSum) return a + b;
  if (kind == kProduct) return a * b;
  if constexpr (std::is_floating_point_v<T>) {
    const bool less = a < b || (a == b && std::signbit(a));
    return less == (kind == kMin) ? a : b;
  }
  return {};
}

// One element at a time, from the left.
void ModelFold(ElementType type, ReductionKind kind, Sources terms, int64_t at, std::byte* to) {
  const int64_t width = ByteWidth(type);
  const auto fold = [&](auto load, auto combine) {
    auto result = load(terms[0] + at);
    for (const std::byte* term : terms.subspan(1)) result = combine(result, load(term + at));
    return result;
  };
  const auto store = [&](auto value) { std::memcpy(to, &value, width); };
  const auto reals = [&](auto a, auto b) { return CombineReals(kind, a, b); };
  const auto native = [&]<typename T>(T) {
    store(fold([](auto* p) { return Load<T>(p); }, reals));
  };
  if (type == ElementType::kF32) return native(float{});
  if (type == ElementType::kF64) return native(double{});
  if (type == ElementType::kC64) return native(std::complex<float>());
  if (type == ElementType::kC128) return native(std::complex<double>());
  if (IsNarrowFloat(type)) {
    const auto widen = [&](auto* p) { return DecodeNarrowFloat(type, Load<uint16_t>(p, width)); };
    return store(EncodeNarrowFloat(type, fold(widen, reals)));
  }
  store(fold([&](auto* p) { return Wrap(type, Load<uint64_t>(p, width)); },
             [&](auto a, auto b) { return CombineIntegers(type, kind, a, b); }));
}

Bytes RandomElements(ElementType type, int64_t count, std::mt19937_64& random) {
  const int64_t width = ByteWidth(RealType(type));
  Bytes bytes(count * ByteWidth(type) + 1);
  for (int64_t at = 0; at < count * ByteWidth(type); at += width) {
    const auto store = [&](auto value) { std::memcpy(&bytes[at], &value, width); };
    const double real = static_cast<double>(random() % 4001) / 1000 - 2;
    if (IsNarrowFloat(type)) {
      store(EncodeNarrowFloat(type, type == ElementType::kF8E8M0FNU ? real + 3 : real));
    } else if (IsFloat(type) || IsComplex(type)) {
      width == sizeof(float) ? store(static_cast<float>(real)) : store(real);
    } else {
      store(Wrap(type, random()));
    }
  }
  return bytes;
}

// Writes to the first source, and to a guarded array at a random alignment.
void CheckRandomReduction(ElementType type, ReductionKind kind, int64_t count,
                          std::mt19937_64& random) {
  const int64_t bytes = count * ByteWidth(type);
  std::vector<Bytes> inputs(2 + random() % 3);
  std::vector<const std::byte*> sources;
  for (Bytes& input : inputs) {
    input = RandomElements(type, count, random);
    sources.push_back(input.data());
  }
  const int64_t shift = random() % 64 * (random() % 4 == 0 ? 1 : ByteWidth(type));
  Bytes output(shift + bytes + 64, std::byte{7}), want = output;
  for (int64_t at = 0; at < bytes; at += ByteWidth(type))
    ModelFold(type, kind, sources, at, &want[shift + at]);

  std::byte* const destinations[] = {&output[shift], inputs[0].data()};
  ReduceElements(type, kind, sources, destinations, count, {random() % 3});
  ASSERT_TRUE(output == want && std::memcmp(inputs[0].data(), &want[shift], bytes) == 0)
      << ReductionKindName(kind) << " of " << count << " " << ElementTypeName(type);
}

TEST(ReduceKernels, EveryTypeAndKindMatchesAScalarModel) {
  ForEachSimdTarget([] {
    std::mt19937_64 random(1);
    for (const ElementTypeInfo& info : kElementTypes) {
      for (ReductionKind kind : {kSum, kProduct, kMin, kMax, kAnd, kOr, kXor}) {
        if (!IsDefinedOn(kind, info.type)) continue;
        for (int64_t count : {0, 1, 67, 2111}) CheckRandomReduction(info.type, kind, count, random);
      }
    }
  });
}

}  // namespace
}  // namespace xla_like
