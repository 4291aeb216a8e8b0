#include "xla_like/hlo/parser.h"

#include <random>

#include "absl/strings/str_replace.h"
#include "xla_like/hlo/passes/pipeline.h"
#include "xla_like/hlo/test_support.h"

namespace xla_like {
namespace {

// In the printer's own spelling, with an attribute of every kind.
constexpr absl::string_view kEverything =
    R"(HloModule m, is_scheduled=true, input_output_alias={ {0}: (0, {}, may-alias) }, replica_count=2

FileNames
1 "a.py"

FunctionNames
1 "f"

FileLocations
1 {file_name_id=1 function_name_id=1 line=2 end_line=2 column=0 end_column=4}

StackFrames
1 {file_location_id=1 parent_frame_id=1}

%sum {
  %a = f32[] parameter(0)
  %b = f32[] parameter(1)
  ROOT %r = f32[] add(%a, %b)
}

%less {
  %a = f32[] parameter(0)
  %b = f32[] parameter(1)
  ROOT %r = pred[] compare(%a, %b), direction=LT, type=TOTALORDER
}

ENTRY %main {
  %x = f32[2,4,4]{0,2,1} parameter(0), sharding={replicated}, metadata={op_name="é}\"" stack_frame_id=1}
  %i = s32[2,1] constant({{1}, {0}})
  %z = f32[] constant(-nan(0x7))
  %k = f32[3,2,2] broadcast(%z), dimensions={}
  %c = f32[2,2,2] convolution(%x, %k), window={size=3 stride=2 pad=-1_2 lhs_dilate=2 rhs_dilate=2 rhs_reversal=1}, dim_labels=b0f_0io->bf0, feature_group_count=2, operand_precision={highest,highest}
  %d = f32[2,4,4] dot(%x, %x), lhs_batch_dims={0}, lhs_contracting_dims={1}, rhs_batch_dims={0}, rhs_contracting_dims={2}, backend_config={"a":["}"]}
  %g = f32[2,3] gather(%x, %i), offset_dims={1}, collapsed_slice_dims={1}, start_index_map={1}, operand_batching_dims={0}, start_indices_batching_dims={0}, index_vector_dim=1, slice_sizes={1,1,3}
  %s = f32[2,4,4] scatter(%x, %i, %g), update_window_dims={1}, inserted_window_dims={0,1}, scatter_dims_to_operand_dims={1}, index_vector_dim=1, unique_indices=true, to_apply=%sum
  %p = f32[3,7] pad(%g, %z), padding=-1_2_0x0_0_2
  %l = f32[1,3] slice(%p), slice={[1:2], [0:7:3]}
  %w = f32[2,6] reduce-window(%p, %z), window={size=2x2}, to_apply=%sum
  %u = f32[3,7] select-and-scatter(%p, %w, %z), window={size=2x2}, select=%less, scatter=%sum
  %o = f32[3,7] sort(%u), is_stable=true, dimensions={1}, to_apply=%less
  %t = (f32[3,2], s32[3,2]) topk(%o), k=2, largest=false
  %f = c64[3,4] fft(%o), fft_type=RFFT, fft_length={3,7}
  %h = f32[2,4,4] cholesky(%d), lower=true
  %v = f32[2,4,4] triangular-solve(%h, %s), left_side=true, transpose_a=ADJOINT
  %e = f32[2,4,4] reduce-precision(%v), exponent_bits=5, mantissa_bits=1, control-predecessors={%t, %f}
  %n = u64[2] iota(), iota_dimension=0
  %b = (u64[2], u32[5]) rng-bit-generator(%n), algorithm=rng_philox
  %a = f32[2,2,4] reduce-scatter(%e), dimensions={1}, channel_id=1, replica_groups={{1,0}}, use_global_device_ids=true, to_apply=%sum
  %token = token[] after-all()
  %send = (f32[1,3], u32[], token[]) send(%l, %token), frontend_attributes={_xla_send_recv_source_target_pairs={{0,1}},note="a\"b"}
  %done = token[] send-done(%send)
  ROOT %r = (f32[2,4,4], f32[2,2,4], f32[2,2,2]) tuple(%e, %a, %c)
}
)";

TEST(ParserTest, PrintsWhatItReads) {
  XL_ASSERT_OK_AND_ASSIGN(const auto module, ParseAndVerify(kEverything));
  EXPECT_EQ(PrintModule(*module), kEverything);
}

TEST(ParserTest, TakesFilesAsEditorsSaveThem) {
  for (const std::string line_end : {"\n", "\r\n", "\r"}) {
    const std::string text = absl::StrCat(
        "\xEF\xBB\xBF// A comment", line_end,
        absl::StrReplaceAll(kEverything, {{"\n", line_end}, {"  ", "\t/* another */"}}));
    XL_ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(text));
    EXPECT_EQ(PrintModule(*module), kEverything);
    EXPECT_TRUE(
        FailsWith(ParseModule(absl::StrCat("f {", line_end, line_end, "!")).status(), {":3:1:"}));
  }
}

TEST(ParserTest, NamesFilesOfOtherKinds) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "an empty file"},
      {std::string("H\0l\0o\0", 6), "binary data"},
      {std::string("\xFF\xFEH\0l\0o\0", 8), "UTF-16"},
      {"f { x = f32[] parameter(0) /*" + std::string(5000, ' ') + '\0' + "*/ }", "binary data"},
      {"ML\xEFR", "StableHLO"},
      {"\x1F\x8B\x08", "gunzip"},
      {"\xFD\x37zXZ", "unxz"},
      {"PK\3\4", ".npz"},
      {"\x93NUMPY\1", "--inputs"},
      {"version https://git-lfs", "git lfs pull"},
  };
  for (const auto& [bytes, kind] : cases) {
    EXPECT_TRUE(FailsWith(ParseModule(bytes, "a b").status(), {"a b: expected HLO text", kind}));
  }
}

TEST(ParserTest, AnErrorShowsItsPlace) {
  const absl::Status status =
      ParseModule("HloModule m\r\nmain {\r\n\ty = f32[] abs(z)\r\n}", "a.hlo").status();
  EXPECT_EQ(status.message(),
            "a.hlo:3:16: abs \"y\": expected an earlier instruction of this computation, found the "
            "undefined \"z\"\n\ty = f32[] abs(z)\n\t              ^");
}

TEST(ParserTest, SaysWhatIsWrong) {
  const std::pair<std::string, const char*> cases[] = {
      {" ", "expected a computation, found the end of the text"},
      {"#loc1 = loc(\"x\")\nmodule @jit_f {}", "StableHLO"},
      {"module @jit_f attributes {}", "StableHLO"},
      {"module { sdy.mesh @m = <[]> }", "StableHLO"},
      {"\"builtin.module\"() <{sym_name = \"f\"}> ({", "StableHLO"},
      {"{ lambda ; a:f32[8]. let", "a jaxpr"},
      {"let _where = { lambda ; a:bool[8]. let", "a jaxpr"},
      {"# A comment", "expected a computation"},
      {"f { x = f32[] parameter(1) }", "parameters numbered from 0"},
      {"f { x = f32[] parameter(99999999999) }", "parameters numbered from 0"},
      {"f { x = f32[<=4] parameter(0) }", "dynamic dimension"},
      {"f { x = f32[2,3]{0} parameter(0) }", "a layout that names each dimension"},
      {"f { x = f32[] parameter(0) y = abs(s32[] x) }", "f32[], found s32[]"},
      {"f { x = f32[] parameter(0) y = abs(x), k=1 }", "found k"},
      {"f { x = f32[] parameter(0) y = compare(x, x), direction=UP }", "one of EQ, NE"},
      {"f { x = f32[] parameter(0) y = f32[2] rng(x, x) }", "rng is not supported"},
      {"f { x = f32[] parameter(0) y = call(x), to_apply=f }", "undefined \"f\""},
      {"f { ROOT x = f32[] parameter(0) ROOT y = abs(x) }", "one ROOT"},
      {"f { x = f32[] parameter(0) /* }", "'*/'"},
      {"f () -> s32[] { x = f32[] constant(0) }", "signature's shape"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(FailsWith(ParseModule(text).status(), {"<hlo>:1:", message})) << text;
  }
  std::string nested = "f { x = ";
  for (int i = 0; i < 100000; ++i) nested += "abs(";
  EXPECT_TRUE(FailsWith(ParseModule(nested).status(), {"nested over 64 deep"}));
}

TEST(ParserTest, DamagedTextIsRefusedWithAPlaceOrStaysValid) {
  constexpr absl::string_view kPieces[] = {
      "",  "0", "1", "3", "-1", "9223372036854775807", "281474976710656", ",",
      "{", "}", "(", ")", "\""};
  std::mt19937 random(GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed()
                                              : 0);
  int accepted = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string text(kEverything);
    const size_t anywhere = random() % text.size();
    const size_t digit = text.find_first_of("0123456789", anywhere);
    text.replace(i % 2 == 0 && digit != text.npos ? digit : anywhere, 1 + random() % 4 / 3,
                 std::string(kPieces[random() % std::size(kPieces)]));
    const auto module = ParseAndVerify(text, DeviceGrid{2, 1});
    if (!module.ok()) {
      EXPECT_TRUE(FailsWith(module.status(), {"expected"})) << text;
      continue;
    }
    ++accepted;
    XL_EXPECT_OK(RunPasses(**module, {{2, 1}}, {.verify_each_pass = true}));
  }
  EXPECT_GT(accepted, 100);
  EXPECT_LT(accepted, 1500);
}

TEST(FingerprintTest, IgnoresOnlyNamesAndAnnotations) {
  const auto of = [](absl::string_view text) {
    return Fingerprint(*(*ParseModule(text))->entry());
  };
  const uint64_t first = of("f { a = f32[] parameter(0) b = abs(a) }");
  EXPECT_EQ(first, of("g { p = f32[] parameter(0) q = abs(p), metadata={op_name=\"x\"} }"));
  EXPECT_NE(first, of("f { a = f32[] parameter(0) b = sign(a) }"));
}

}  // namespace
}  // namespace xla_like
