#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla_like/backends/cpu/kernels/test_support.h"
#include "xla_like/backends/cpu/simd/for_each_target.h"

namespace xla_like::kernels {
namespace {

using Complex = std::complex<long double>;

// An array's reals, whether or not they pair up.
Literal AsReals(const Literal& array, bool is_double) {
  const int64_t count = array.bytes().size() / (is_double ? 8 : 4);
  Literal reals(Shape(is_double ? ElementType::kF64 : ElementType::kF32, {count}));
  std::memcpy(reals.mutable_bytes().data(), array.bytes().data(), array.bytes().size());
  return reals;
}

struct Case {
  Shape ShapeOf(bool of_result) const {
    Dims sizes = dims;
    const bool is_real = type == (of_result ? "IRFFT" : "RFFT");
    if (!is_real && type.ends_with("RFFT")) sizes.back() = sizes.back() / 2 + 1;
    const ElementType real = is_double ? ElementType::kF64 : ElementType::kF32;
    const ElementType complex = is_double ? ElementType::kC128 : ElementType::kC64;
    return {is_real ? real : complex, sizes};
  }

  // The slice changes nothing, but makes a chain of a transform that FFTW would get by itself.
  std::string Text() const {
    const Shape result = ShapeOf(true);
    const std::string all = absl::StrJoin(result.dims(), ",", [](std::string* out, int64_t size) {
      absl::StrAppend(out, "[0:", size, "]");
    });
    return absl::StrCat("ENTRY main {\n  x = ", ShapeOf(false).ToString(),
                        " parameter(0)\n  y = ", result.ToString(), " fft(x), fft_type=", type,
                        ", fft_length=", DimsToString(DimSpan(dims).subspan(1)),
                        "\n  ROOT z = ", result.ToString(), " slice(y), slice={", all, "}\n}");
  }

  // One output, by the definition.
  Complex Expected(const Literal& reals, DimSpan input_dims, DimSpan output) const {
    const bool inverse = type[0] == 'I';
    Complex sum = 0;
    Dims index(dims.size() - 1);
    int64_t position = output[0] * Product(input_dims.subspan(1));
    do {
      long double turns = 0;
      for (size_t i = 1; i < dims.size(); ++i)
        turns += 1.0L * (index[i - 1] * output[i] % dims[i]) / dims[i];
      Complex value = type == "RFFT" ? Complex(reals.GetDouble(position))
                                     : Complex(reals.GetDouble(2 * position),
                                               reals.GetDouble(2 * position + 1));
      if (type == "IRFFT" && 2 * index.back() % dims.back() != 0) value *= 2;
      sum += value * std::polar(1.0L, (inverse ? 2 : -2) * std::numbers::pi_v<long double> * turns);
      ++position;
    } while (NextIndex(index, input_dims.subspan(1)));
    if (inverse) sum /= Product(DimSpan(dims).subspan(1));
    return type == "IRFFT" ? sum.real() : sum;
  }

  std::string type;
  Dims dims;  // A batch, and then the lengths.
  bool is_double;
};

void CheckSomeOutputs(const Case& test, std::mt19937& random) {
  SCOPED_TRACE(test.Text());
  XL_ASSERT_OK_AND_ASSIGN(const auto module, LoadModule(test.Text(), /*prepare=*/true));
  ASSERT_EQ(module->entry()->root()->opcode(), HloOpcode::kFusion);
  Literal input(module->entry()->parameter(0)->shape());
  Literal reals = AsReals(input, test.is_double);
  for (int64_t i = 0; i < reals.shape().element_count(); ++i) {
    reals.SetDouble(i, std::uniform_real_distribution(-1.0, 1.0)(random));
  }
  std::ranges::copy(reals.bytes(), input.mutable_bytes().begin());
  XL_ASSERT_OK_AND_ASSIGN(const std::vector<Literal> results, Evaluate(*module, {input}));
  const Literal got = AsReals(results[0], test.is_double);
  const Dims& sizes = results[0].shape().dims();
  const double typical =
      std::pow(Product(DimSpan(test.dims).subspan(1)), test.type[0] == 'I' ? -0.5 : 0.5);
  for (int sample = 0; sample < 8; ++sample) {
    Dims index;
    for (const int64_t size : sizes)
      index.push_back(sample < 2 ? sample * (size - 1) : random() % size);
    const int64_t at = PositionOf(index, sizes);
    const Complex value = test.type == "IRFFT"
                              ? Complex(got.GetDouble(at))
                              : Complex(got.GetDouble(2 * at), got.GetDouble(2 * at + 1));
    ASSERT_LT(std::abs(value - test.Expected(reals, input.shape().dims(), index)),
              typical * (test.is_double ? 3e-15 : 1.5e-6))
        << "at " << DimsToString(index);
  }
}

void CheckAllTypes(const Dims& dims, std::mt19937& random) {
  for (const char* type : {"FFT", "IFFT", "RFFT", "IRFFT"}) {
    for (const bool is_double : {false, true}) CheckSomeOutputs({type, dims, is_double}, random);
  }
}

TEST(FftChainTest, MatchesTheDefinitionForEachRadixOnEachTarget) {
  std::mt19937 random(1);
  ForEachSimdTarget([&] {
    for (const int64_t length : {1, 2, 3, 4, 5, 7, 8, 11, 16, 18, 32, 50, 98, 103, 206, 242, 512}) {
      CheckAllTypes({9 + length % 11, length}, random);
    }
    CheckAllTypes({2, 24, 34}, random);
  });
}

TEST(FftChainTest, MatchesTheDefinitionForLongAndManyAxes) {
  std::mt19937 random(2);
  for (const Dims& dims : {Dims{4, 3000}, {4, 1009}, {4, 8192}, {1, 12, 9, 20}, {5, 1, 16, 3}}) {
    CheckAllTypes(dims, random);
  }
}

TEST(FftChainTest, TakesInTheOperationsAroundATransform) {
  EXPECT_EQ(KernelsAfterPreparing(R"(ENTRY main {
    x = c64[30,16] parameter(0)
    filter = c64[32] parameter(1)
    turned = c64[16,30] transpose(x), dimensions={1,0}
    zero = c64[] constant((0, 0))
    padded = c64[16,32] pad(turned, zero), padding=0_0x0_2
    spectrum = c64[16,32] fft(padded), fft_type=FFT, fft_length={32}
    filters = c64[16,32] broadcast(filter), dimensions={1}
    product = c64[16,32] multiply(filters, spectrum)
    back = c64[16,32] fft(product), fft_type=IFFT, fft_length={32}
    ROOT cut = c64[16,30] slice(back), slice={[0:16], [0:30]}
  })"),
            "fusion");
}

TEST(FftChainTest, FoldsTransformsThatAreFewOrLong) {
  std::mt19937 random(3);
  for (const Dims& dims : {Dims{1, 256}, {3, 1000}, {1, 19 * 1024}, {8, 40000}}) {
    CheckSomeOutputs({"FFT", dims, false}, random);
    CheckSomeOutputs({"IFFT", dims, true}, random);
  }
}

TEST(FftChainTest, LeavesToFftwWhatItDoesFaster) {
  const auto kernel_for = [](int rows, int length) {
    const std::string shape = absl::StrCat("c64[", rows, ",", length, "]");
    return KernelsAfterPreparing(
        absl::StrCat("ENTRY main {\n  x = ", shape, " parameter(0)\n  ROOT y = ", shape,
                     " fft(x), fft_type=FFT, fft_length={", length, "}\n}"));
  };
  EXPECT_EQ(kernel_for(1, 4099), "fft");
  EXPECT_EQ(kernel_for(9, 1024), "fft");
  EXPECT_EQ(kernel_for(1000, 4), "fft");
  EXPECT_EQ(kernel_for(64, 1024), "fusion");
  EXPECT_EQ(kernel_for(1, 1 << 20), "fusion");
}

}  // namespace
}  // namespace xla_like::kernels
