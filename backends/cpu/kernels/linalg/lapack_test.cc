#include <cmath>

#include "xla_like/core/test_support.h"
#include "xla_like/hlo/parser.h"
#include "xla_like/loaded_executable.h"

namespace xla_like::kernels {
namespace {

// Runs one instruction, whose operands are called a and b, on literals such as "f32[2] {1, 2}".
absl::StatusOr<std::vector<Literal>> Apply(absl::string_view root,
                                           const std::vector<std::string>& operands) {
  std::string text = "HloModule m\nENTRY e {\n";
  std::vector<Literal> arguments;
  for (int i = 0; i < operands.size(); ++i) {
    arguments.push_back(ParseLiteral(operands[i]).value());
    absl::StrAppend(&text, i ? "b = " : "a = ", arguments[i].shape().ToString(), " parameter(", i,
                    ")\n");
  }
  XL_ASSIGN_OR_RETURN(auto results,
                      RunOnThreads(absl::StrCat(text, "ROOT r = ", root, "\n}"), {arguments}));
  return results[0];
}

void ExpectValues(const Literal& got, const std::vector<double>& want) {
  ASSERT_EQ(got.shape().element_count(), want.size());
  for (int i = 0; i < want.size(); ++i) {
    if (std::isnan(want[i]) && std::isnan(got.GetDouble(i))) continue;
    EXPECT_NEAR(got.GetDouble(i), want[i], 1e-5) << i;
  }
}

TEST(LapackTest, CholeskyReadsOneTriangleAndFailsWithNan) {
  const std::string batch = "f32[2,2,2] {{{4, 6}, {2, 10}}, {{1, 2}, {2, 1}}}";
  XL_ASSERT_OK_AND_ASSIGN(auto lower, Apply("f32[2,2,2] cholesky(a), lower=true", {batch}));
  ExpectValues(lower[0], {2, 0, 1, 3, NAN, NAN, NAN, NAN});
  XL_ASSERT_OK_AND_ASSIGN(auto upper, Apply("f32[2,2,2] cholesky(a)", {batch}));
  ExpectValues(upper[0], {2, 3, 0, 1, NAN, NAN, NAN, NAN});
}

TEST(LapackTest, TriangularSolveTakesEitherSide) {
  const std::string a = "f64[2,2] {{2, 9}, {1, 4}}";
  XL_ASSERT_OK_AND_ASSIGN(
      auto left,
      Apply("f64[2,3] triangular-solve(a, b), left_side=true, lower=true, transpose_a=NO_TRANSPOSE",
            {a, "f64[2,3] {{2, 4, 6}, {5, 2, -1}}"}));
  ExpectValues(left[0], {1, 2, 3, 1, 0, -1});
  XL_ASSERT_OK_AND_ASSIGN(
      auto right,
      Apply("f64[1,2] triangular-solve(a, b), unit_diagonal=true, transpose_a=TRANSPOSE",
            {a, "f64[1,2] {{19, 2}}"}));
  ExpectValues(right[0], {1, 2});
}

TEST(LapackTest, LuPivots) {
  XL_ASSERT_OK_AND_ASSIGN(
      auto lu,
      Apply(R"((f32[2,3], s32[2], s32[]) custom-call(a), custom_call_target="lapack_sgetrf_ffi")",
            {"f32[2,3] {{1, 2, 3}, {2, 2, 2}}"}));
  ExpectValues(lu[0], {2, 2, 2, 0.5, 1, 2});
  ExpectValues(lu[1], {2, 2});
}

TEST(LapackTest, ReflectorsMultiplyToTheOrthogonalFactor) {
  XL_ASSERT_OK_AND_ASSIGN(
      auto qr, Apply(R"((f64[2,1], f64[1]) custom-call(a), custom_call_target="lapack_dgeqrf_ffi")",
                     {"f64[2,1] {{3}, {4}}"}));
  ExpectValues(qr[0], {-5, 0.5});
  ExpectValues(qr[1], {1.6});
  XL_ASSERT_OK_AND_ASSIGN(
      auto q, Apply(R"(f64[2,1] custom-call(a, b), custom_call_target="lapack_dorgqr_ffi")",
                    {"f64[2,1] {{-5}, {0.5}}", "f64[1] {1.6}"}));
  ExpectValues(q[0], {-0.6, -0.8});
}

TEST(LapackTest, TridiagonalBandsArePadded) {
  XL_ASSERT_OK_AND_ASSIGN(auto solved, Apply(R"((f32[2], f32[2], f32[2], f32[2,1], s32[])
      custom-call(f32[2] constant({0, 1}), a, f32[2] constant({2, 0}), b),
      custom_call_target="lapack_sgtsv_ffi")",
                                             {"f32[2] {4, 5}", "f32[2,1] {{8}, {11}}"}));
  ExpectValues(solved[3], {1, 2});
}

TEST(LapackTest, ComplexSpectra) {
  const std::string a = "c64[2,2] {{(1,0), (0,-2)}, {(0,2), (1,0)}}";
  XL_ASSERT_OK_AND_ASSIGN(auto eigen, Apply(R"((c64[2,2], f32[2], s32[]) custom-call(a),
      custom_call_target="lapack_cheevd_ffi", backend_config={mode = 86 : ui8, uplo = 76 : ui8})",
                                            {a}));
  ExpectValues(eigen[1], {-1, 3});
  XL_ASSERT_OK_AND_ASSIGN(auto svd,
                          Apply(R"((c64[2,2], f32[2], c64[2,2], c64[2,2], s32[]) custom-call(a),
      custom_call_target="lapack_cgesdd_ffi", backend_config={mode = 83 : ui8})",
                                {a}));
  ExpectValues(svd[1], {3, 1});
}

TEST(LapackTest, RefusesWrongShapesAndUnknownRoutines) {
  const std::string a = "f32[1,2] {{1, 2}}";
  EXPECT_TRUE(FailsWith(
      Apply(R"((f32[1,2], s32[2], s32[]) custom-call(a), custom_call_target="lapack_sgetrf_ffi")",
            {a})
          .status(),
      {"(f32[1,2], s32[1], s32[]), found", "s32[2]"}));
  EXPECT_TRUE(FailsWith(
      Apply(R"(f32[1,2] custom-call(a), custom_call_target="lapack_sgees_ffi")", {a}).status(),
      {"lapack_sgees_ffi", "not supported"}));
}

}  // namespace
}  // namespace xla_like::kernels
