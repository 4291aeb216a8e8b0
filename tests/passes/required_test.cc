// The required passes cannot be left out, so each module is compared with one that says the same in
// plain terms.

#include "xla_like/tests/passes/comparison.h"

namespace xla_like {
namespace {

constexpr absl::string_view kPrelude = R"(
HloModule m, num_partitions=4, frontend_attributes={xla.sdy.meshes={mesh = #sdy.mesh<["a"=2, "b"=2]>}}
sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = add(a, b) }
)";

void ExpectEquivalent(absl::string_view main, absl::string_view plain,
                      absl::string_view callees = "") {
  const auto run = [&](absl::string_view body, bool optimize) {
    return RunOnSampleInputs(absl::StrCat(kPrelude, callees, "ENTRY main {", body, "}"),
                             {.optimize = optimize});
  };
  XL_ASSERT_OK_AND_ASSIGN(const RankResults want, run(plain, false));
  for (bool optimize : {false, true}) {
    XL_ASSERT_OK_AND_ASSIGN(const RankResults got, run(main, optimize));
    EXPECT_TRUE(got == want) << main;
  }
}

TEST(LayoutsTest, BitcastsReadMemoryOrder) {
  ExpectEquivalent(
      "x = f32[2,3,4] parameter(0) c = f32[2,3,4]{1,0,2} copy(x) "
      "b = f32[6,4]{0,1} bitcast(c) r = s32[24] bitcast(b)",
      "x = f32[2,3,4] parameter(0) t = transpose(x), dimensions={2,0,1} "
      "r = s32[24] bitcast-convert(f32[24] reshape(t))");
}

TEST(AsyncTest, StartsAndDonesAreThePlainOperation) {
  ExpectEquivalent(R"(
    x = f32[4] parameter(0)
    a = (f32[4], f32[16]) all-gather-start(x), channel_id=1, dimensions={0}
    b = ((f32[4]), f32[1], s32[]) reduce-scatter-start(x), channel_id=1, dimensions={0}, to_apply=sum
    c = ((f32[4]), f32[4]) async-start(x), calls=f
    r = tuple(async-done(c), reduce-scatter-done(reduce-scatter-update(b)), all-gather-done(a)))",
                   R"(
    x = f32[4] parameter(0)
    a = f32[16] all-gather(x), channel_id=1, dimensions={0}
    b = f32[1] reduce-scatter(x), channel_id=1, dimensions={0}, to_apply=sum
    r = tuple(abs(x), b, a))",
                   "f { p = f32[4] parameter(0) r = abs(p) }");
}

TEST(InlineTest, NestedAndRepeatedCalls) {
  ExpectEquivalent(
      "x = f32[4] parameter(0) a = call(x), to_apply=g r = fusion(a), kind=kLoop, calls=f",
      "x = f32[4] parameter(0) a = add(x, x) b = add(a, a) r = add(b, b)", R"(
    same { p = f32[4] parameter(0) }
    f { p = f32[4] parameter(0) q = call(p), to_apply=same r = add(p, q) }
    g { p = f32[4] parameter(0) q = call(p), to_apply=f r = call(q), to_apply=f })");
}

std::string Boundary(absl::string_view direction, absl::string_view dims) {
  const bool to_local = direction == "GlobalToLocal";
  return absl::StrCat(", custom_call_target=\"xla.sdy.", direction,
                      "Shape\", frontend_attributes={",
                      to_local ? "xla.sdy.in_shardings" : "xla.sdy.out_shardings",
                      "=\"#sdy.sharding_per_value<[<@mesh, [", dims, "]>]>\"}\n");
}

TEST(ShardingsTest, TilesPassThroughElementwiseCode) {
  constexpr absl::string_view kRows = R"({\"a\", \"b\"}, {})";
  const std::string main =
      absl::StrCat("x = f32[8,3] parameter(0) y = abs(x) a = f32[2,3] custom-call(y)",
                   Boundary("GlobalToLocal", kRows), "b = f32[8,3] custom-call(a)",
                   Boundary("LocalToGlobal", kRows), "r = add(b, x)");
  ExpectEquivalent(main, "x = f32[2,3] parameter(0) r = add(abs(x), x)");
  EXPECT_EQ(OpcodesAfter(absl::StrCat(kPrelude, "main {", main, "}"), {.optimize = false}),
            "abs add");
}

TEST(ShardingsTest, AChangeOfShardingGathersAndSlices) {
  ExpectEquivalent(
      absl::StrCat("x = f32[1,4] parameter(0) a = f32[2,4] custom-call(x)",
                   Boundary("LocalToGlobal", R"({\"b\"}, {})"), "b = f32[2,2] custom-call(a)",
                   Boundary("GlobalToLocal", R"({}, {\"a\"})")),
      R"(
    x = f32[1,4] parameter(0)
    a = f32[2,4] all-gather(x), channel_id=1, use_global_device_ids=true, replica_groups={{0,1},{2,3}}, dimensions={0}
    start = and(partition-id(), u32[] constant(2))
    r = dynamic-slice(a, u32[] constant(0), start), dynamic_slice_sizes={2,2})");
}

TEST(CanonicalizeTest, RareSpellings) {
  ExpectEquivalent(R"(
    x = f32[3,5] parameter(0)
    c = (s32[2], (f32[])) constant(({1, 2}, (7)))
    i = get-tuple-element(c), index=0
    d = dynamic-slice(x, i), dynamic_slice_sizes={2,2}
    k = (f32[3,2], s32[3,2]) custom-call(x), custom_call_target="TopK"
    r = tuple(d, k))",
                   R"(
    x = f32[3,5] parameter(0)
    d = slice(x), slice={[1:3], [2:4]}
    k = topk(x), k=2
    r = tuple(d, k))");
}

TEST(CanonicalizeTest, RaggedTablesWithARowForEachPeer) {
  const auto with_tables = [](absl::string_view shape) {
    return absl::StrCat(
        "x = f32[4] parameter(0) id = s32[] convert(partition-id()) from = ", shape,
        " iota(), iota_dimension=0 one = ", shape, " broadcast(s32[] constant(1)) to = ", shape,
        " broadcast(id) r = f32[4] ragged-all-to-all(x, x, from, one, to, one), channel_id=1");
  };
  ExpectEquivalent(with_tables("s32[4,1]"), with_tables("s32[4]"));
}

TEST(CanonicalizeTest, InPlacePermute) {
  ExpectEquivalent(R"(
    x = f32[6] parameter(0)
    y = f32[4] parameter(1)
    r = collective-permute(x, y, tuple(s32[] constant(3)), tuple(s32[] constant(2))),
        channel_id=1, source_target_pairs={{2,0}}, slice_sizes={{2}})",
                   R"(
    x = f32[6] parameter(0)
    y = f32[4] parameter(1)
    moved = collective-permute(x), channel_id=1, source_target_pairs={{2,0}}
    head = slice(y), slice={[0:2]}
    tail = slice(moved), slice={[3:5]}
    joined = concatenate(head, tail), dimensions={0}
    is_target = compare(partition-id(), u32[] constant(0)), direction=EQ
    r = select(is_target, joined, y))");
}

TEST(ShardingsTest, NamedAxesInXlasNotation) {
  XL_ASSERT_OK_AND_ASSIGN(const RankResults results, RunOnSampleInputs(R"(ENTRY main {
    x = s32[4] iota(), iota_dimension=0
    s = s32[4] custom-call(x), custom_call_target="Sharding",
        sharding={mesh['a'=2,'b'=2], [{'b', 'a'}]}
    own = s32[1] custom-call(s), custom_call_target="xla.sdy.GlobalToLocalShape",
        sharding={mesh['a'=2,'b'=2], manual}
    r = s32[4] custom-call(own), custom_call_target="xla.sdy.LocalToGlobalShape",
        sharding={mesh['a'=2,'b'=2], [{'a', 'b'}]} })",
                                                                       {}));
  std::vector<int64_t> values;
  for (const std::vector<Literal>& rank : results) values.push_back(rank[0].GetInteger(0));
  EXPECT_EQ(values, std::vector<int64_t>({0, 2, 1, 3}));
}

constexpr absl::string_view kScanSteps = R"(
plus { x = f32[2] parameter(0) c = f32[2] parameter(1) r = add(c, x) ROOT t = tuple(r, r) }
larger { x = f32[2] parameter(0) c = f32[2] parameter(1) r = maximum(c, x) ROOT t = tuple(r, r) }
mixed {
  x = f32[2] parameter(0) n = s32[] parameter(1) c = f32[2] parameter(2) k = s32[] parameter(3)
  ROOT t = tuple(c, subtract(x, c), subtract(n, k))
}
doubling { c = s32[] parameter(0) ROOT t = tuple(c, add(c, c)) }
negated { c = f32[2] parameter(0) ROOT r = negate(c) })";

constexpr absl::string_view kScanInputs = R"(
  x = f32[2,3] constant({{1, 5, 2}, {30, 20, 10}})
  first = f32[2] constant({3, 100})
  zeros = f32[2] broadcast(f32[] constant(0)), dimensions={}
  n = s32[1,3] constant({{1, 2, 4}})
)";

void ExpectScanGives(absl::string_view scan, absl::string_view shape, absl::string_view value) {
  ExpectEquivalent(absl::StrCat(kScanInputs, "r = ", shape, " ", scan),
                   absl::StrCat("r = ", shape, " constant(", value, ")"), kScanSteps);
}

TEST(ScansTest, CumulativeOnesAgreeWithLoops) {
  for (const std::string order : {"true", "false"}) {
    const std::string rest = ", dimensions={1}, num_carries=1, is_associative=" + order;
    constexpr absl::string_view kShape = "(f32[2,3], f32[2])";
    ExpectScanGives("scan(x, zeros), to_apply=plus" + rest, kShape,
                    "({{1, 6, 8}, {30, 50, 60}}, {8, 60})");
    ExpectScanGives("scan(x, first), to_apply=plus, is_reverse=true" + rest, kShape,
                    "({{11, 10, 5}, {160, 130, 110}}, {11, 160})");
    ExpectScanGives("scan(x, first), to_apply=larger" + rest, kShape,
                    "({{3, 5, 5}, {100, 100, 100}}, {5, 100})");
    const std::string opcodes =
        OpcodesAfter(absl::StrCat(kScanSteps, "ENTRY main {", kScanInputs,
                                  "r = scan(x, zeros), to_apply=plus", rest, "}"),
                     {.optimize = false});
    EXPECT_NE(opcodes.find(order == "true" ? "reduce-window" : "while"), opcodes.npos) << opcodes;
  }
}

TEST(ScansTest, AnyNumberOfInputsOutputsCarriesAndSteps) {
  ExpectScanGives("scan(s32[] constant(1)), dimensions={0}, num_carries=1, to_apply=doubling",
                  "(s32[4], s32[])", "({1, 2, 4, 8}, 16)");
  ExpectScanGives("scan(x), dimensions={1}, num_carries=0, to_apply=negated", "f32[2,3]",
                  "{{-1, -5, -2}, {-30, -20, -10}}");
  ExpectScanGives(R"(scan(f32[3,2] constant({{1, 30}, {5, 20}, {2, 10}}), s32[3] reshape(n), first,
                          s32[] constant(0)), dimensions={0}, num_carries=2, to_apply=mixed)",
                  "(f32[3,2], f32[2], s32[])", "({{3, 100}, {-2, -70}, {7, 90}}, {-5, -80}, 3)");
  ExpectScanGives(
      "scan(f32[0,2] constant({}), first), dimensions={0}, num_carries=1, to_apply=plus",
      "(f32[0,2], f32[2])", "({}, {3, 100})");
}

TEST(CanonicalizeTest, LapackCalls) {
  ExpectEquivalent(R"(
    b = f32[2,3] parameter(0)
    a = f32[2,2] constant({{4, 9}, {2, 2}})
    f = (f32[2,2], s32[]) custom-call(a), custom_call_target="lapack_spotrf_ffi",
        backend_config={uplo = 76 : ui8}
    l = get-tuple-element(f), index=0
    s = f32[2,3] custom-call(l, b), custom_call_target="lapack_strsm_ffi",
        backend_config={diag = 78 : ui8, side = 76 : ui8, trans_x = 84 : ui8, uplo = 76 : ui8}
    r = tuple(f, s))",
                   R"(
    b = f32[2,3] parameter(0)
    l = f32[2,2] constant({{2, 9}, {1, 1}})
    s = triangular-solve(l, b), left_side=true, lower=true, transpose_a=TRANSPOSE
    r = tuple(l, s32[] constant(0), s))");
}

}  // namespace
}  // namespace xla_like
