#include "xla_like/backends/cpu/kernels/test_support.h"

namespace xla_like::kernels {
namespace {

void ExpectRewritten(absl::string_view body, const std::string& kernels) {
  const std::string text = absl::StrCat(
      "sum { a = s32[] parameter(0) b = s32[] parameter(1) ROOT c = s32[] add(a, b) }\n",
      "ENTRY e { zero = s32[] constant(0) one = s32[] constant(1)\n", body, "}");
  EXPECT_EQ(KernelsAfterPreparing(text), kernels);
  XL_ASSERT_OK_AND_ASSIGN(const auto module, LoadModule(text, false));
  std::mt19937 random(1);
  std::vector<Literal> arguments;
  for (const HloInstruction* parameter : module->entry()->parameters()) {
    arguments.push_back(RandomLiteral(parameter->shape(), random));
  }
  ExpectResults(text, arguments, Evaluate(*module, arguments).value());
}

TEST(RewritesTest, AProductWithAVectorIsFused) {
  ExpectRewritten(
      R"(a = s32[2,1,4] parameter(0) b = s32[2,4,5] parameter(1) n = s32[2,4,5] negate(b)
    ROOT d = s32[2,1,5] dot(a, n), lhs_batch_dims={0}, rhs_batch_dims={0}, lhs_contracting_dims={2}, rhs_contracting_dims={1})",
      "fusion");
}

TEST(RewritesTest, ACumulativeSumOfNarrowFloatsDoesNotStall) {
  XL_ASSERT_OK_AND_ASSIGN(const auto module, LoadModule(R"(
    sum { a = bf16[] parameter(0) b = bf16[] parameter(1) ROOT c = bf16[] add(a, b) }
    ENTRY e { one = bf16[] constant(1) zero = bf16[] constant(0) x = bf16[512,16] broadcast(one), dimensions={}
      ROOT r = bf16[512,16] reduce-window(x, zero), window={size=512x1 pad=511_0x0_0}, to_apply=sum })",
                                                        true));
  EXPECT_EQ(Evaluate(*module, {}).value()[0].GetDouble(511 * 16), 512);
}

TEST(RewritesTest, PoolingIsAReduce) {
  ExpectRewritten(R"(a = s32[4,6] parameter(0)
    ROOT w = s32[2,2] reduce-window(a, one), window={size=2x3 stride=2x3}, to_apply=sum)",
                  "fusion");
}

}  // namespace
}  // namespace xla_like::kernels
