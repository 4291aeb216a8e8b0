#include "absl/strings/str_replace.h"
#include "xla_like/backends/cpu/kernels/cpu_device.h"
#include "xla_like/backends/cpu/kernels/test_support.h"

namespace xla_like::kernels {
namespace {

std::string WithSum(absl::string_view body) {
  return absl::StrCat(
      "sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }\n",
      "ENTRY e { zero = f32[] constant(0)\n", body, "}");
}

// The kernels of the prepared entry that may write their last result over their first operand.
int CountKernelsInPlace(const std::string& text) {
  const auto module = LoadModule(text, true).value();
  int count = 0;
  for (const HloInstruction* instruction : module->entry()->instructions()) {
    if (ClassOf(instruction->opcode()) == OpcodeClass::kStructural) continue;
    const auto kernel = CreateCpuDevice()->CompileKernel(*instruction).value();
    for (int operand = 0; operand < instruction->operand_count(); ++operand) {
      count +=
          instruction->operand(operand)->name() == "x" &&
          kernel->MayOverwrite(operand, static_cast<int>(instruction->shape().leaf_count()) - 1);
    }
  }
  return count;
}

TEST(FusionTest, AStencilWithItsHaloAndItsSumIsOneLoop) {
  const std::string text = WithSum(R"(
    x = f32[100,100] parameter(0)
    halo = f32[1,100] parameter(1)
    joined = f32[101,100] concatenate(halo, x), dimensions={0}
    padded = f32[101,101] pad(joined, zero), padding=0_0x1_0
    up = f32[100,100] slice(padded), slice={[0:100], [1:101]}
    left = f32[100,100] slice(padded), slice={[1:101], [0:100]}
    next = f32[100,100] add(up, left)
    rows = f32[100] reduce(next, zero), dimensions={1}, to_apply=sum
    ROOT r = (f32[100,100], f32[100]) tuple(next, rows))");
  EXPECT_EQ(KernelsAfterPreparing(text), "fusion");
  EXPECT_EQ(CountKernelsInPlace(text), 0);

  std::mt19937 random(1);
  const std::vector arguments = {RandomLiteral({ElementType::kF32, {100, 100}}, random),
                                 RandomLiteral({ElementType::kF32, {1, 100}}, random)};
  ExpectResults(text, arguments, Evaluate(*LoadModule(text, false).value(), arguments).value());
}

TEST(FusionTest, ArithmeticIsNotRepeatedUnderABroadcast) {
  EXPECT_EQ(KernelsAfterPreparing(WithSum(R"(
    x = f32[500,500] parameter(0)
    y = f32[500] parameter(1)
    e = f32[500] exponential(y)
    b = f32[500,500] broadcast(e), dimensions={1}
    ROOT r = f32[500,500] add(x, b))")),
            "exponential fusion");
}

TEST(FusionTest, AScaledArrayIsRecomputedRatherThanStored) {
  XL_ASSERT_OK_AND_ASSIGN(const auto module, LoadModule(WithSum(R"(
    x = f32[500] parameter(0)
    squares = f32[500] multiply(x, x)
    total = f32[] reduce(squares, zero), dimensions={0}, to_apply=sum
    totals = f32[500] broadcast(total), dimensions={}
    ROOT shares = f32[500] divide(squares, totals))"),
                                                        true));
  EXPECT_EQ(module->entry()->root()->operand(0), module->entry()->parameter(0));
  EXPECT_TRUE(module->entry()->root()->operand(1)->shape().is_scalar());
}

TEST(FusionTest, AnUpdateStaysInPlaceThoughItReadsTheOldValue) {
  const std::string text = WithSum(R"(
    x = f32[100] parameter(0)
    i = s32[] parameter(1)
    old = f32[10] dynamic-slice(x, i), dynamic_slice_sizes={10}
    negated = f32[10] negate(old)
    updated = f32[100] dynamic-update-slice(x, negated, i)
    later = f32[10] abs(old)
    ROOT r = (f32[100], f32[10]) tuple(updated, later))");
  EXPECT_EQ(KernelsAfterPreparing(text), "dynamic-slice fusion abs");
  EXPECT_EQ(CountKernelsInPlace(text), 1);
}

TEST(FusionTest, TheUpdatedArrayIsAnOperandEvenIfItIsAlsoTheUpdate) {
  XL_ASSERT_OK_AND_ASSIGN(const auto module, LoadModule(WithSum(R"(
    i = s32[] parameter(0)
    x = f32[100] broadcast(zero), dimensions={}
    ROOT updated = f32[100] dynamic-update-slice(x, x, i))"),
                                                        true));
  EXPECT_EQ(module->entry()->root()->to_apply()->root()->operand(0)->opcode(),
            HloOpcode::kParameter);
}

TEST(FusionTest, AValueAndItsSumAreWrittenInOnePassInPlace) {
  const std::string text = WithSum(R"(
    x = f32[5000] parameter(0)
    squares = f32[5000] multiply(x, x)
    total = f32[] reduce(squares, zero), dimensions={0}, to_apply=sum
    ROOT r = (f32[], f32[5000]) tuple(total, squares))");
  EXPECT_EQ(KernelsAfterPreparing(text), "fusion");
  EXPECT_EQ(CountKernelsInPlace(text), 1);
}

TEST(FusionTest, LongSumsStayAccurate) {
  for (const char* shape : {"f32[4000000,2]", "f32[2,4000000]"}) {
    const std::string text = WithSum(absl::StrCat(
        "tenth = f32[] constant(0.1) x = ", shape, " broadcast(tenth), dimensions={}\n",
        "ROOT r = f32[2] reduce(x, zero), to_apply=sum, dimensions={", shape[4] == '2', "}"));
    XL_ASSERT_OK_AND_ASSIGN(const auto results, Evaluate(*LoadModule(text, true).value(), {}));
    EXPECT_NEAR(results[0].GetDouble(0), 400000, 0.5) << shape;
    EXPECT_NEAR(results[0].GetDouble(1), 400000, 0.5) << shape;
  }
}

TEST(FusionTest, FoldsOfNarrowTypesRoundAtTheEnd) {
  const std::string reducer =
      "f { a = T[] parameter(0) b = T[] parameter(1) ROOT c = T[] OP(a, b) }";
  ExpectOp("bf16[] reduce(a, b), dimensions={0}, to_apply=f", {"bf16[3] {256, 1, 0}", "bf16[] 1"},
           {"bf16[] 258"}, absl::StrReplaceAll(reducer, {{"T[", "bf16["}, {"OP", "add"}}));
  ExpectOp("pred[2] reduce(a, b), dimensions={1}, to_apply=f",
           {"pred[2,2] {{true, true}, {true, false}}", "pred[] true"}, {"pred[2] {1, 0}"},
           absl::StrReplaceAll(reducer, {{"T[", "pred["}, {"OP", "and"}}));
}

TEST(FusionTest, AChainOfAnyLengthIsCutIntoBoundedFusions) {
  std::string text = "ENTRY e { v0 = s32[3] iota(), iota_dimension=0\n";
  for (int i = 1; i <= 3001; ++i) absl::StrAppend(&text, "v", i, " = s32[3] not(v", i - 1, ")\n");
  Literal expected(Shape(ElementType::kS32, {3}));
  for (int i = 0; i < 3; ++i) expected.SetInteger(i, ~i);
  ExpectResults(text + "}", {}, {expected});
}

}  // namespace
}  // namespace xla_like::kernels
