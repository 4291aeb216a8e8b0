#include "xla_like/hlo/verifier.h"

#include "xla_like/hlo/test_support.h"

namespace xla_like {
namespace {

absl::Status Verify(absl::string_view instruction) {
  return ParseAndVerify(absl::StrCat(R"(HloModule m, replica_count=2
    sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = add(a, b) }
    ENTRY main {
      x = f32[4,6] parameter(0)
      v = f32[3] parameter(1)
      s = f32[] parameter(2)
      i = s32[] parameter(3)
      n = s32[3,1] parameter(4)
      y = )",
                                     instruction, "}"))
      .status();
}

// Each of these would make a kernel leave its buffers, or do what has no meaning.
TEST(VerifierTest, RefusesWithTheReason) {
  const std::pair<const char*, const char*> cases[] = {
      {"f32[4,6] add(x)", "2 operands, found 1"},
      {"f32[4,6] select(x, x, x)", "a predicate of type pred"},
      {"s32[] sine(i)", "floating-point or complex"},
      {"f32[3,4] broadcast(v), dimensions={1}", "to be those of the operand"},
      {"f32[25] reshape(x)", "as many elements"},
      {"f64[4,6] bitcast(x)", "as many bytes"},
      {"f64[4] bitcast-convert(x)", "a last dimension of 2"},
      {"f32[4,4] transpose(x), dimensions={0,0}", "a permutation"},
      {"f32[4] slice(v), slice={[0:4]}", "bounds within f32[3]"},
      {"f32[3] slice(v), slice={[0:3:0]}", "a positive stride"},
      {"f32[4] dynamic-slice(v, i), dynamic_slice_sizes={4}", "fits in f32[3]"},
      {"f32[1,1] dynamic-slice(x, i), dynamic_slice_sizes={1,1}", "a start index for each"},
      {"f32[3] dynamic-update-slice(v, x, i)", "the rank of f32[3]"},
      {"f32[7] concatenate(v, x), dimensions={0}", "differ only in dimension 0"},
      {"f32[0] pad(v, s), padding=-9_0", "no negative size"},
      {"f32[3] pad(v, s), padding=0_0_9223372036854775807", "at most 2^48"},
      {"f32[3] iota(), iota_dimension=1", "rank-1 array"},
      {"f32[4,4] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}", "equal sizes"},
      {"f32[4,4] convolution(x, x), dim_labels=bf_io->bf", "input features"},
      {"f32[4] reduce(x, i), dimensions={1}, to_apply=sum", "initial value"},
      {"s32[3] reduce(n, i), dimensions={1}, to_apply=sum", "parameter 0 of \"sum\""},
      {"f32[3] reduce-window(v, s), window={size=1 stride=0}, to_apply=sum", "from 1 to 2^48"},
      {"f32[3] sort(v), dimensions={0}, to_apply=sum", "to give pred[]"},
      {"(f32[4], s32[4]) topk(v), k=4", "at least k = 4"},
      {"c64[3] fft(v), fft_type=RFFT, fft_length={4}", "ends in {4}"},
      {"f32[4,6] cholesky(x)", "square"},
      {"f32[3,7] gather(x, n), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, "
       "index_vector_dim=1, slice_sizes={1,7}",
       "slice_sizes that fit"},
      {"f32[3,6] gather(x, n), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0,1}, "
       "index_vector_dim=1, slice_sizes={1,6}",
       "each of the 1 parts"},
      {"f32[3] scatter(v, n, x), update_window_dims={1}, inserted_window_dims={}, "
       "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum",
       "updates with {3}"},
      {"f32[] get-tuple-element(x), index=0", "a tuple with an element 0"},
      {"f32[] while(s), condition=sum, body=sum", "1 parameters, found 2"},
      {"f32[] conditional(s, s), branch_computations={sum}", "selector"},
      {"f32[3] all-to-all(v), dimensions={0}", "divisible by the 2 ranks"},
      {"token[] send-done(x)", "(data, u32[], token[])"},
  };
  for (const auto& [instruction, reason] : cases) {
    EXPECT_TRUE(FailsWith(Verify(instruction), {"<hlo>:9:7:", "\"y\"", reason})) << instruction;
  }
}

TEST(VerifierTest, AcceptsWhatXlaDoes) {
  for (const char* instruction : {
           "f32[4,6] clamp(s, x, s)",
           "u8[3,4] bitcast-convert(v)",
           "f32[0] reduce-window(v, s), window={size=5}, to_apply=sum",
           "f64[] dot(v, v), lhs_contracting_dims={0}, rhs_contracting_dims={0}",
           "(f32[3], s32[]) all-reduce(v, i), to_apply=sum",
           "f32[3] collective-broadcast(v), replica_groups={{1}}",
       }) {
    XL_EXPECT_OK(Verify(instruction)) << instruction;
  }
}

std::string CallChain(int depth, int calls) {
  std::string text = "f0 { x = f32[] parameter(0) }\n";
  for (int i = 1; i < depth; ++i) {
    absl::StrAppend(&text, "f", i, " { x = f32[] parameter(0) ");
    for (int call = 0; call < calls; ++call) {
      absl::StrAppend(&text, "y", call, " = call(x), to_apply=f", i - 1, " ");
    }
    text += "}\n";
  }
  return text;
}

TEST(VerifierTest, LimitsCalls) {
  XL_EXPECT_OK(ParseAndVerify(CallChain(256, 1)).status());
  EXPECT_TRUE(FailsWith(ParseAndVerify(CallChain(257, 1)).status(), {"256 deep"}));
  EXPECT_TRUE(FailsWith(ParseAndVerify(CallChain(80, 2)).status(), {"all calls expanded"}));
}

}  // namespace
}  // namespace xla_like
