#include <complex>
#include <cstring>

#include "xla_like/backends/cpu/kernels/test_support.h"

namespace xla_like::kernels {
namespace {

// For an op whose operands and result have one shape.
void ExpectValues(const std::string& shape, const std::string& opcode,
                  std::vector<std::string> operands, const std::string& expected) {
  for (std::string& operand : operands) operand = absl::StrCat(shape, " ", operand);
  ExpectOp(absl::StrCat(shape, " ", opcode, operands.size() == 1 ? "(a)" : "(a, b)"), operands,
           {shape + " " + expected});
}

TEST(ElementwiseTest, IntegerDivisionIsDefinedEverywhere) {
  const std::vector<std::string> s32 = {"{7, -7, 5, -2147483648}", "{2, 2, 0, -1}"};
  ExpectValues("s32[4]", "divide", s32, "{3, -3, -1, -2147483648}");
  ExpectValues("s32[4]", "remainder", s32, "{1, -1, 5, 0}");
  ExpectValues("s8[2]", "divide", {"{-128, 3}", "{-1, 0}"}, "{-128, -1}");
  ExpectValues("u64[2]", "divide", {"{18446744073709551615, 3}", "{2, 0}"},
               "{9223372036854775807, 18446744073709551615}");
  ExpectValues("s32[5]", "power", {"{3, 2, -1, 1, 0}", "{4, -1, -3, -9, 0}"}, "{81, 0, -1, 1, 1}");
}

TEST(ElementwiseTest, FmaRoundsOnce) {
  ExpectOp("f32[] fma(a, a, b)", {"f32[] 4097", "f32[] -16785408"}, {"f32[] 1"});
  ExpectOp("f64[] fma(a, a, b)", {"f64[] 134217729", "f64[] -18014398777917440"}, {"f64[] 1"});
}

TEST(ElementwiseTest, BaseTwoFunctionsAreExactOnPowersOfTwo) {
  ExpectValues("f32[3]", "exp2", {"{-1, 10, -inf}"}, "{0.5, 1024, 0}");
  ExpectValues("f32[3]", "log2", {"{0.5, 1024, 0}"}, "{-1, 10, -inf}");
}

TEST(ElementwiseTest, GammaFunctions) {
  ExpectOp(R"(f32[4] custom-call(a), custom_call_target="cpu_lgamma_ffi")",
           {"f32[4] {1, 0.5, -2, 5}"}, {"f32[4] {0, 0.572364943, inf, 3.17805383}"});
  ExpectOp(R"(f32[5] custom-call(a), custom_call_target="cpu_digamma_ffi")",
           {"f32[5] {1, -0.5, 100, 0, -3}"},
           {"f32[5] {-0.577215665, 0.0364899740, 4.60016185, -inf, nan}"});
}

TEST(ElementwiseTest, ShiftsMayExceedTheWidth) {
  const std::vector<std::string> s8 = {"{-3, -3, -3, 65}", "{1, 8, -1, 1}"};
  ExpectValues("s8[4]", "shift-left", s8, "{-6, 0, 0, -126}");
  ExpectValues("s8[4]", "shift-right-logical", s8, "{126, 0, 0, 32}");
  ExpectValues("s8[4]", "shift-right-arithmetic", s8, "{-2, -1, -1, 32}");
  ExpectValues("u16[2]", "shift-right-arithmetic", {"{32768, 4}", "{2, 40}"}, "{57344, 0}");
  ExpectValues("s64[2]", "shift-left", {"{1, 1}", "{63, 64}"}, "{-9223372036854775808, 0}");
}

TEST(ElementwiseTest, NarrowIntegersKeepToTheirBits) {
  ExpectValues("s4[3]", "add", {"{7, -8, 3}", "{1, -1, 2}"}, "{-8, 7, 5}");
  ExpectValues("u2[2]", "not", {"{0, 2}"}, "{3, 1}");
  ExpectValues("s16[3]", "count-leading-zeros", {"{0, 1, -1}"}, "{16, 15, 0}");
  ExpectValues("s8[2]", "popcnt", {"{-1, 5}"}, "{8, 2}");
  ExpectValues("s8[2]", "mulhi", {"{-128, 100}", "{3, 100}"}, "{-2, 39}");
  ExpectValues("u32[1]", "mulhi", {"{4294967295}", "{3}"}, "{2}");
  ExpectValues("s8[3]", "abs", {"{-128, -2, 3}"}, "{-128, 2, 3}");
}

TEST(ElementwiseTest, FloatsKeepNanAndTheSignOfZero) {
  const std::vector<std::string> f32 = {"{nan, 1, -0, 0}", "{1, nan, 0, -0}"};
  ExpectValues("f32[4]", "maximum", f32, "{nan, nan, 0, 0}");
  ExpectValues("f32[4]", "minimum", f32, "{nan, nan, -0, -0}");
  ExpectValues("f64[4]", "sign", {"{nan, -0, -3, 1e-320}"}, "{nan, -0, -1, 1}");
  const std::vector<std::string> halves = {"{-0.3, 0.49999997, 2.5, -3.5, 8388609}"};
  ExpectValues("f32[5]", "round-nearest-afz", halves, "{-0, 0, 3, -4, 8388609}");
  ExpectValues("f32[5]", "round-nearest-even", halves, "{-0, 0, 2, -4, 8388609}");
  ExpectValues("f32[3]", "logistic", {"{-inf, 0, 200}"}, "{0, 0.5, 1}");
}

TEST(ElementwiseTest, ComparisonsFollowTheType) {
  ExpectOp("pred[2] compare(a, b), direction=GT", {"u32[2] {4294967295, 0}", "u32[2] {1, 1}"},
           {"pred[2] {1, 0}"});
  ExpectOp("pred[2] compare(a, b), direction=LT",
           {"pred[2] {false, true}", "pred[2] {true, false}"}, {"pred[2] {1, 0}"});
  const std::vector<std::string> floats = {"f16[4] {-0, inf, -nan, 1}", "f16[4] {0, nan, -inf, 1}"};
  ExpectOp("pred[4] compare(a, b), direction=LT", floats, {"pred[4] {0, 0, 0, 0}"});
  ExpectOp("pred[4] compare(a, b), direction=NE", floats, {"pred[4] {0, 1, 1, 0}"});
  ExpectOp("pred[4] compare(a, b), direction=LT, type=TOTALORDER", floats,
           {"pred[4] {1, 1, 1, 0}"});
}

TEST(ElementwiseTest, ConversionsSaturateAndRoundOnce) {
  const std::string wild = "f32[5] {nan, 1e30, -1e30, -1.9, 200.7}";
  ExpectOp("s32[5] convert(a)", {wild}, {"s32[5] {0, 2147483647, -2147483648, -1, 200}"});
  ExpectOp("u64[5] convert(a)", {wild}, {"u64[5] {0, 18446744073709551615, 0, 0, 200}"});
  ExpectOp("s4[5] convert(a)", {wild}, {"s4[5] {0, 7, -8, -1, 7}"});
  ExpectOp("pred[3] convert(a)", {"f64[3] {nan, -0, 2}"}, {"pred[3] {1, 0, 1}"});
  ExpectOp("f16[2] convert(a)", {"f64[2] {2049.0000001, 2049}"}, {"f16[2] {2050, 2048}"});
  ExpectOp("c128[2] convert(a)", {"pred[2] {1, 0}"}, {"c128[2] {(1, 0), (0, 0)}"});
  ExpectOp("f32[4] reduce-precision(a), exponent_bits=5, mantissa_bits=2",
           {"f32[4] {1.125, 1.375, 1e5, -1e-5}"}, {"f32[4] {1, 1.5, inf, -0}"});
}

TEST(ElementwiseTest, NarrowFloatsRoundAfterEveryOpOfAFusion) {
  ExpectResults(R"(ENTRY e {
    big = bf16[] constant(256)
    one = bf16[] constant(1)
    sum = bf16[] add(big, one)
    ROOT back = bf16[] subtract(sum, big) })",
                {}, {Literal::Scalar(ElementType::kBF16, 0)});
}

TEST(ElementwiseTest, OnlyShiftsThatAddUpToTheWidthRotate) {
  for (const auto& [down, want] : {std::pair(28, 0x2345678f), {24, 0x234567f2}}) {
    ExpectResults(
        absl::StrCat("ENTRY e { x = u32[] parameter(0) l = u32[] constant(4) r = u32[] constant(",
                     down,
                     ") a = u32[] shift-left(x, l) b = u32[] shift-right-logical(x, r) ROOT c = "
                     "u32[] or(a, b) }"),
        {Literal::Scalar(ElementType::kU32, 0xf2345678)},
        {Literal::Scalar(ElementType::kU32, want)});
  }
}

TEST(ElementwiseTest, BitcastsKeepEveryBit) {
  ExpectOp("u16[2] bitcast-convert(a)", {"f16[2] {-0, 1}"}, {"u16[2] {32768, 15360}"});
  ExpectOp("u8[1,4] bitcast-convert(a)", {"u32[1] {67305985}"}, {"u8[1,4] {{1, 2, 3, 4}}"});
  ExpectOp("s4[2,2] bitcast-convert(a)", {"u8[2] {241, 39}"}, {"s4[2,2] {{1, -1}, {7, 2}}"});
  ExpectOp("u8[2] bitcast-convert(a)", {"s4[2,2] {{1, -1}, {7, 2}}"}, {"u8[2] {241, 39}"});
}

TEST(ElementwiseTest, ComplexFunctionsMatchTheStandardLibrary) {
  using Z = std::complex<double>;
  const std::pair<const char*, Z (*)(Z)> functions[] = {
      {"exponential(z)", [](Z z) { return std::exp(z); }},
      {"exponential-minus-one(z)", [](Z z) { return std::exp(z) - 1.0; }},
      {"log(z)", [](Z z) { return std::log(z); }},
      {"log-plus-one(z)", [](Z z) { return std::log(z + 1.0); }},
      {"sqrt(z)", [](Z z) { return std::sqrt(z); }},
      {"rsqrt(z)", [](Z z) { return 1.0 / std::sqrt(z); }},
      {"power(z, z)", [](Z z) { return std::pow(z, z); }},
      {"sine(z)", [](Z z) { return std::sin(z); }},
      {"cosine(z)", [](Z z) { return std::cos(z); }},
      {"tan(z)", [](Z z) { return std::tan(z); }},
      {"asin(z)", [](Z z) { return std::asin(z); }},
      {"acos(z)", [](Z z) { return std::acos(z); }},
      {"asinh(z)", [](Z z) { return std::asinh(z); }},
      {"acosh(z)", [](Z z) { return std::acosh(z); }},
      {"atanh(z)", [](Z z) { return std::atanh(z); }},
      {"sign(z)", [](Z z) { return z / std::abs(z); }}};
  const Z points[] = {{0.3, 0.2}, {-2.5, 0}, {-0.9, -0.4}, {3, -25}, {0, 0.7}, {30, 1}};
  Literal argument(Shape(ElementType::kC128, {6}));
  std::memcpy(argument.mutable_bytes().data(), points, sizeof(points));
  for (const auto& [op, exact] : functions) {
    const std::string text =
        absl::StrCat("ENTRY e { z = c128[6] parameter(0) ROOT r = c128[6] ", op, "}");
    XL_ASSERT_OK_AND_ASSIGN(const auto module, LoadModule(text, false));
    XL_ASSERT_OK_AND_ASSIGN(const auto results, Evaluate(*module, {argument}));
    const Z* got = reinterpret_cast<const Z*>(results[0].bytes().data());
    for (int i = 0; i < std::size(points); ++i) {
      EXPECT_LT(std::abs(got[i] / exact(points[i]) - 1.0), 1e-13) << op << " of " << points[i];
    }
  }
  ExpectValues("c64[3]", "divide",
               {"{(4e37, 4e37), (1, 1), (1, 1)}", "{(2e37, 2e37), (0, 0), (inf, inf)}"},
               "{(2, 0), (inf, inf), (0, 0)}");
}

}  // namespace
}  // namespace xla_like::kernels
