// Each case shows what one pass does, or refrains from, and that the results stay the same.

#include "xla_like/tests/passes/comparison.h"

namespace xla_like {
namespace {

constexpr absl::string_view kPrelude = R"(HloModule m, replica_count=4
sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = add(a, b) }
most { a = f32[] parameter(0) b = f32[] parameter(1) ROOT r = maximum(a, b) }
)";

// Runs `pass` alone among the optional ones. `main` is the entry's body, after a parameter `x`.
void Check(absl::string_view pass, absl::string_view main, absl::string_view opcodes,
           absl::string_view callees = "", absl::string_view shown = "main") {
  const std::string text =
      absl::StrCat(kPrelude, callees, "ENTRY main { x = f32[4,8] parameter(0) ", main, "}");
  PipelineOptions only;
  for (const HloPass& other : AllPasses()) {
    if (!other.required && other.name != pass) only.disabled.emplace_back(other.name);
  }
  ASSERT_EQ(OpcodesAfter(text, only, shown), std::string(opcodes)) << main;
  EXPECT_TRUE(SameResults(text, {.optimize = false}, only));
  EXPECT_TRUE(SameResults(text, {.optimize = false}, {}));
}

TEST(DeadCodeTest, KeepsCollectives) {
  Check("dead-code", "a = abs(x) b = negate(a) c = all-reduce(x), to_apply=sum ROOT d = sign(x)",
        "all-reduce sign");
}

TEST(SimplifyTest, ReshapingChains) {
  Check("simplify", R"(
    a = transpose(x), dimensions={1,0}
    b = f32[2,4,4] reshape(a)
    c = transpose(b), dimensions={2,0,1}
    d = f32[4,8] reshape(c)
    e = abs(d))",
        "abs");
  Check("simplify", R"(
    a = transpose(x), dimensions={1,0}
    b = abs(a)
    c = transpose(b), dimensions={1,0})",
        "abs");
  Check("simplify", R"(
    a = f32[4,3,8] broadcast(x), dimensions={0,2}
    b = transpose(a), dimensions={1,0,2}
    c = f32[3,1,4,8] reshape(b)
    d = negate(c))",
        "negate broadcast");
}

TEST(SimplifyTest, Slices) {
  Check("simplify", R"(
    a = abs(x)
    b = concatenate(x, a), dimensions={0}
    zero = f32[] constant(0)
    c = pad(b, zero), padding=1_1x2_0
    d = slice(c), slice={[5:9], [2:10]})",
        "abs");
  Check("simplify", R"(
    i = s32[] constant(7)
    j = add(i, i)
    a = dynamic-slice(x, i, j), dynamic_slice_sizes={2,8}
    b = slice(x), slice={[0:2], [0:8]}
    c = concatenate(b, a), dimensions={0}
    d = abs(c))",
        "abs");
}

TEST(SimplifyTest, TransposesGoIntoDots) {
  Check("simplify", R"(
    y = f32[4,3] parameter(1)
    a = transpose(x), dimensions={1,0}
    b = dot(a, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    c = transpose(b), dimensions={1,0})",
        "dot");
}

TEST(SimplifyTest, OnlyExactIdentities) {
  const auto with = [](absl::string_view opcode, absl::string_view constant) {
    return absl::StrCat("n = negate(x) c = f32[] constant(", constant,
                        ") b = f32[4,8] broadcast(c) r = ", opcode, "(n, b)");
  };
  Check("simplify", with("add", "0"), "negate broadcast add");
  Check("simplify", with("add", "-0"), "negate");
  Check("simplify", with("multiply", "1"), "negate");
  Check("simplify", with("divide", "4"), "negate broadcast multiply");
  Check("simplify", with("divide", "3"), "negate broadcast divide");
}

TEST(SimplifyTest, JoinsTheStagesOfAReduction) {
  const auto staged = [](absl::string_view initial, absl::string_view window) {
    return absl::StrCat("i = f32[] constant(", initial, ") w = reduce-window(x, i), window={",
                        window, "}, to_apply=sum r = reduce(w, i), dimensions={1}, to_apply=sum");
  };
  Check("simplify", staged("0", "size=1x3 stride=1x3 pad=0_0x0_1"), "reduce");
  Check("simplify", staged("0", "size=1x3 stride=1x3"), "reduce-window reduce");
  Check("simplify", staged("1", "size=1x4 stride=1x4"), "reduce-window reduce");
  Check("simplify", R"(
    w = reduce-window(x, f32[] constant(0)), window={size=1x2 stride=1x2}, to_apply=sum
    r = reduce(w, f32[] constant(5)), dimensions={1}, to_apply=sum)",
        "reduce");
}

TEST(SimplifyTest, TakesTheBranchOfAConstant) {
  Check("simplify", "i = s32[] constant(9) r = conditional(i, x, x), branch_computations={f, g}",
        "sign",
        "f { p = f32[4,8] parameter(0) r = abs(p) } g { p = f32[4,8] parameter(0) r = sign(p) }");
}

TEST(CseTest, MergesEqualValuesButNoCollectives) {
  Check("cse", R"(
    i = f32[] constant(0)
    j = f32[] constant(0)
    a = reduce(x, i), dimensions={0}, to_apply=sum
    b = reduce(x, j), dimensions={0}, to_apply=again
    c = reduce(x, j), dimensions={0}, to_apply=most
    d = all-reduce(a), to_apply=sum
    e = all-reduce(b), to_apply=sum
    r = tuple(c, d, e))",
        "reduce reduce all-reduce all-reduce tuple",
        "again { p = f32[] parameter(0) q = f32[] parameter(1) ROOT s = add(p, q) }");
}

TEST(CseTest, RepeatsALargeCheapValueButNotADot) {
  Check("cse", R"(
    w = f32[20000,4] parameter(1)
    a = abs(w)
    b = dot(a, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    c = abs(w)
    d = dot(c, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    r = tuple(b, d, negate(c), sign(abs(w))))",
        "abs dot abs negate sign tuple");
}

// The state is a counter, a counter that nothing reads, an invariant and a running sum.
constexpr absl::string_view kLoop = R"(
  more {
    s = (s32[], s32[], f32[4,8], f32[4,4]) parameter(0)
    i = get-tuple-element(s), index=0
    r = compare(i, s32[] constant(3)), direction=LT
  }
  step {
    s = (s32[], s32[], f32[4,8], f32[4,4]) parameter(0)
    i = get-tuple-element(s), index=0
    unused = get-tuple-element(s), index=1
    w = get-tuple-element(s), index=2
    total = get-tuple-element(s), index=3
    one = s32[] constant(1)
    d = dot(w, w), lhs_contracting_dims={1}, rhs_contracting_dims={1}
    r = tuple(add(i, one), subtract(unused, one), w, add(total, d))
  })";

TEST(LoopsTest, HoistsHeavyInvariantsAndDropsDeadState) {
  constexpr absl::string_view kStart = R"(
    zero = s32[] constant(0)
    t = slice(x), slice={[0:4], [0:4]}
    first = while(tuple(zero, zero, x, t)), condition=more, body=step )";
  Check("loops", absl::StrCat(kStart, "r = get-tuple-element(first), index=3"),
        "get-tuple-element get-tuple-element get-tuple-element add add tuple", kLoop, "step");
  // Two loops share the body, and the second one's whole state is the result.
  Check("loops", absl::StrCat(kStart, R"(
    u = get-tuple-element(first), index=3
    r = while(tuple(zero, zero, abs(x), u)), condition=more, body=step)"),
        "get-tuple-element compare", kLoop, "more");
}

std::string SliceByRank(absl::string_view groups, absl::string_view table) {
  return absl::StrCat("a = all-reduce(x), to_apply=sum, replica_groups=", groups, R"(
    b = multiply(a, f32[4,8] broadcast(f32[] constant(3)))
    id = replica-id()
    starts = u32[4] constant()",
                      table, R"()
    start = dynamic-slice(starts, id), dynamic_slice_sizes={1}
    r = dynamic-slice(b, id, u32[] reshape(start)), dynamic_slice_sizes={4,4})");
}

TEST(ReduceScatterTest, NeedsEachRankToTakeItsOwnShare) {
  Check("reduce-scatter", SliceByRank("{{2,0},{1,3}}", "{4,0,0,9}"),
        "reduce-scatter broadcast multiply");
  Check("reduce-scatter", SliceByRank("{{0,2},{1,3}}", "{4,0,0,4}"),
        "all-reduce broadcast multiply replica-id dynamic-slice reshape dynamic-slice");
}

TEST(FoldCollectivesTest, JoinsADecomposedAllToAll) {
  const auto exchange = [](absl::string_view operands) {
    return absl::StrCat(R"(
      a = slice(x), slice={[0:4], [0:4]}
      b = slice(x), slice={[0:4], [4:8]}
      t = (f32[4,4], f32[4,4]) all-to-all()",
                        operands, R"(), replica_groups={{0,3},{2,1}}
      c = get-tuple-element(t), index=0
      d = get-tuple-element(t), index=1
      r = concatenate(c, d), dimensions={1})");
  };
  Check("fold-collectives", exchange("a, b"), "all-to-all");
  Check("fold-collectives", exchange("b, a"),
        "slice slice all-to-all get-tuple-element get-tuple-element concatenate");
}

TEST(FoldCollectivesTest, CancelsTransposesAndConverts) {
  Check("fold-collectives", R"(
    a = transpose(x), dimensions={1,0}
    b = f32[32,4] all-gather(a), dimensions={0}
    r = transpose(b), dimensions={1,0})",
        "all-gather");
  Check("fold-collectives", R"(
    y = bf16[4,8] convert(multiply(x, multiply(x, x)))
    a = all-reduce(f32[4,8] convert(y)), to_apply=sum
    r = bf16[4,8] convert(a))",
        "multiply multiply convert all-reduce");
}

TEST(CombineTest, JoinsOnlyIndependentCollectivesOfOneKind) {
  Check(
      "combine", R"(
    a = all-reduce(x), to_apply=sum
    b = all-reduce(a), to_apply=sum
    c = all-reduce(abs(x)), to_apply=sum
    d = all-reduce(x), to_apply=most
    e = all-reduce(x), replica_groups={{0,1},{2,3}}, to_apply=sum
    r = tuple(b, c, d, e))",
      "abs all-reduce get-tuple-element all-reduce get-tuple-element all-reduce all-reduce tuple");
}

TEST(CombineTest, LeavesBranchesAlone) {
  Check("combine", "r = conditional(s32[] convert(replica-id()), x), branch_computations={f}",
        "all-reduce all-reduce tuple", R"(f {
          p = f32[4,8] parameter(0)
          a = all-reduce(p), to_apply=sum
          b = all-reduce(p), to_apply=sum
          r = tuple(a, b)
        })",
        "f");
}

// Rank 0 goes round only the first loop, and rank 1 only the second.
TEST(CombineTest, RanksStillMeetFromDifferentLoops) {
  EXPECT_TRUE(SameResults(R"(HloModule m, replica_count=2
    sum {
      x = f32[] parameter(0)
      y = f32[] parameter(1)
      r = add(x, y)
    }
    share {
      x = f32[4] parameter(0)
      a = all-reduce(x), to_apply=sum
    }
    more {
      s = (u32[], f32[4], f32[4]) parameter(0)
      i = get-tuple-element(s), index=0
      r = compare(i, u32[] constant(2)), direction=LT
    }
    once {
      s = (u32[], f32[4], f32[4]) parameter(0)
      i = get-tuple-element(s), index=0
      x = get-tuple-element(s), index=1
      y = get-tuple-element(s), index=2
      a = call(x), to_apply=share
      b = call(y), to_apply=share
      r = tuple(add(i, u32[] constant(2)), a, b)
    }
    chained {
      s = (u32[], f32[4], f32[4]) parameter(0)
      i = get-tuple-element(s), index=0
      x = get-tuple-element(s), index=1
      a = call(x), to_apply=share
      b = call(a), to_apply=share
      r = tuple(add(i, u32[] constant(2)), a, b)
    }
    ENTRY main {
      x = f32[4] parameter(0)
      i = multiply(replica-id(), u32[] constant(2))
      first = while(tuple(i, x, negate(x))), condition=more, body=once
      y = get-tuple-element(first), index=2
      second = while(tuple(subtract(u32[] constant(2), i), x, y)), condition=more, body=chained
      r = tuple(first, second)
    })",
                          {.optimize = false}, {}));
}

TEST(DelayUpdatesTest, OtherReadersGoFirst) {
  Check("delay-updates", R"(
    i = s32[] parameter(1)
    row = f32[1,8] parameter(2)
    a = dynamic-update-slice(x, row, i, i)
    b = dynamic-update-slice(a, negate(row), s32[] constant(1), i)
    c = abs(x)
    r = tuple(b, c))",
        "negate abs dynamic-update-slice dynamic-update-slice tuple");
}

TEST(OverlapTest, PutsHeavyWorkInsideACollective) {
  constexpr absl::string_view kDot =
      " w = f32[64,64] parameter(1) d = dot(w, w), lhs_contracting_dims={1}, "
      "rhs_contracting_dims={0} ";
  constexpr absl::string_view kCollective = " a = all-reduce(x), to_apply=sum b = abs(a) ";
  Check("overlap", absl::StrCat(kDot, kCollective, "r = tuple(b, d)"), "all-reduce dot abs tuple");
  Check("overlap", absl::StrCat(kCollective, kDot, "r = tuple(b, d)"), "all-reduce dot abs tuple");
}

TEST(OverlapTest, DoesNotRaiseThePeak) {
  Check("overlap", R"(
    y = f32[32768] parameter(1)
    w = f32[256,4] parameter(2)
    d = dot(w, w), lhs_contracting_dims={1}, rhs_contracting_dims={1}
    e = dot(d, d), lhs_contracting_dims={1}, rhs_contracting_dims={1}
    s = slice(e), slice={[0:1], [0:1]}
    g = f32[131072] all-gather(y), dimensions={0}
    r = tuple(s, g))",
        "dot dot slice all-gather tuple");
}

}  // namespace
}  // namespace xla_like
