// Past a limit, or out of memory, the C++ API returns an error and the program goes on.

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "xla_like/core/test_support.h"
#include "xla_like/hlo/builder.h"
#include "xla_like/hlo/parser.h"
#include "xla_like/hlo/proto/module_proto.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/loaded_executable.h"

namespace xla_like {
namespace {

constexpr absl::string_view kSmall = "e { x = f32[] constant(1) }";

// As `ulimit -v` would, this leaves each test 128 MiB more than the process has.
class ApiLimitsTest : public testing::Test {
 protected:
  void SetUp() override {
    getrlimit(RLIMIT_AS, &before_);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer ends a program whose allocation fails";
#endif
    rlimit capped = before_;
    ASSERT_TRUE(std::ifstream("/proc/self/statm") >> capped.rlim_cur);
    capped.rlim_cur = capped.rlim_cur * getpagesize() + (128 << 20);
    ASSERT_EQ(setrlimit(RLIMIT_AS, &capped), 0);
  }

  void TearDown() override {
    XL_EXPECT_OK(RunOnThreads(kSmall, {}).status());
    setrlimit(RLIMIT_AS, &before_);
  }

 private:
  rlimit before_ = {};
};

// Inlined, it has 2^depth sines.
std::unique_ptr<HloModule> DoubledCalls(int depth) {
  auto module = std::make_unique<HloModule>("calls");
  for (int level = 0; level <= depth; ++level) {
    HloBuilder builder(*module, absl::StrCat("f", level));
    HloInstruction* value = builder.Parameter(Shape::Scalar(ElementType::kF32));
    for (int i = 0; i < 2 && level > 0; ++i) {
      value = builder.Op(
          {.opcode = HloOpcode::kCall, .operands = {value}, .called = {module->entry()}});
    }
    module->set_entry(*builder.Build(level > 0 ? value : builder.Op(HloOpcode::kSin, {value})));
  }
  return module;
}

TEST_F(ApiLimitsTest, TextIsMeasuredBeforeItIsRead) {
  const absl::string_view claimed(kSmall.data(), kMaxTextBytes + 1);
  EXPECT_TRUE(FailsWith(ParseModule(claimed).status(), {"at most 1073741824 bytes"}));
  EXPECT_TRUE(FailsWith(ParseModuleProto(claimed, "m").status(), {"1073741824 bytes"}));
}

TEST_F(ApiLimitsTest, BuiltModulesAndProtosHaveTheLimitsOfText) {
  EXPECT_TRUE(FailsWith(Executable::Compile(DoubledCalls(60)).status(), {"10000000 instructions"}));
  XL_ASSERT_OK_AND_ASSIGN(const std::string proto, SerializeModule(*DoubledCalls(60)));
  EXPECT_TRUE(FailsWith(Executable::Compile(proto).status(), {"10000000 instructions"}));
}

TEST_F(ApiLimitsTest, Ranks) {
  EXPECT_TRUE(FailsWith(Executable::Compile(kSmall, {.num_replicas = kMaxDevices + 1}).status(),
                        {"1 to 1048576 devices"}));
  EXPECT_TRUE(
      FailsWith(RunOnThreads(kSmall, {}, {.num_replicas = kMaxLocalRanks + 1}).status(), {"1024"}));
}

TEST_F(ApiLimitsTest, NoMemoryForThreads) {
  EXPECT_TRUE(absl::IsResourceExhausted(RunOnThreads(kSmall, {}, {.num_replicas = 100}).status()));
}

TEST_F(ApiLimitsTest, NoMemoryToParse) {
  std::string text = "e { x = f32[] parameter(0)";
  for (int i = 0; i < 1'000'000; ++i) absl::StrAppend(&text, " y", i, "=abs(x)");
  EXPECT_TRUE(FailsWith(ParseModule(text += "}").status(), {"out of memory"}));
}

TEST_F(ApiLimitsTest, NoMemoryToCompile) {
  EXPECT_TRUE(FailsWith(Executable::Compile(DoubledCalls(20)).status(), {"out of memory"}));
  EXPECT_TRUE(FailsWith(ModuleTextAfterPasses(DoubledCalls(20)).status(), {"out of memory"}));
}

TEST_F(ApiLimitsTest, NoMemoryToRun) {
  for (const char* size : {"100000000", "10000000000000"}) {
    const std::string iota = absl::StrCat("e { x = f32[", size, "] iota(), iota_dimension=0 }");
    EXPECT_TRUE(FailsWith(RunOnThreads(iota, {}).status(), {"memory"})) << size;
  }
}

TEST_F(ApiLimitsTest, CopiesOfAConstantShareItsMemory) {
  std::string text = "f { x = f32[65536] parameter(0) y = add(x, f32[65536] constant({";
  for (int i = 0; i < 65536; ++i) absl::StrAppend(&text, i % 7, " ");
  text += "})) } e { y0 = f32[65536] parameter(0)";
  for (int i = 0; i < 1000; ++i) absl::StrAppend(&text, " y", i + 1, "=call(y", i, "), to_apply=f");
  XL_ASSERT_OK_AND_ASSIGN(const Executable executable,
                          Executable::Compile(text + "}", {.passes = {.optimize = false}}));
  EXPECT_EQ(executable.memory_use().constants, 65536 * 4);
}

}  // namespace
}  // namespace xla_like
