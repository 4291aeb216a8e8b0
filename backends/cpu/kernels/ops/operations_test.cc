#include <algorithm>
#include <numeric>
#include <tuple>

#include "absl/strings/substitute.h"
#include "xla_like/backends/cpu/kernels/cpu_device.h"
#include "xla_like/backends/cpu/kernels/test_support.h"

namespace xla_like::kernels {
namespace {

// A computation `name` of the s32 scalars a and b.
std::string OfTwo(const std::string& name, const std::string& body) {
  return name + " { a = s32[] parameter(0) b = s32[] parameter(1) " + body + " }\n";
}
const std::string kSum = OfTwo("sum", "ROOT c = s32[] add(a, b)");

Literal Integers(const Dims& dims, const std::vector<int>& values) {
  Literal literal(Shape(ElementType::kS32, dims));
  for (size_t i = 0; i < values.size(); ++i) literal.SetInteger(i, values[i]);
  return literal;
}

TEST(ReduceTest, AReducerNeedNotCommute) {
  const std::string first_maximum = R"(f {
    a = s32[] parameter(0) i = s32[] parameter(1) b = s32[] parameter(2) j = s32[] parameter(3)
    keep = pred[] compare(a, b), direction=GE
    value = s32[] select(keep, a, b) index = s32[] select(keep, i, j)
    ROOT t = (s32[], s32[]) tuple(value, index) })";
  std::mt19937 random(1);
  for (const auto& [rows, length] : {std::pair(1, 1000), {3, 211}, {1500, 5}}) {
    const Literal x = RandomLiteral({ElementType::kS32, {rows, length}}, random);
    std::vector<int> values(rows, -9), indices(rows);
    for (int i = 0; i < rows * length; ++i) {
      if (x.GetInteger(i) <= values[i / length]) continue;
      values[i / length] = static_cast<int>(x.GetInteger(i));
      indices[i / length] = i % length;
    }
    const std::string shape = x.shape().ToString();
    ExpectResults(
        absl::StrCat(first_maximum, "ENTRY e { x = ", shape, " parameter(0) i = ", shape,
                     " iota(), iota_dimension=1 low = s32[] constant(-9) ROOT r = (s32[", rows,
                     "], s32[", rows, "]) reduce(x, i, low, low), dimensions={1}, to_apply=f }"),
        {x}, {Integers({rows}, values), Integers({rows}, indices)});
  }
  ExpectOp("s32[2] reduce(a, b), dimensions={1}, to_apply=sum", {"s32[2,0] {{}, {}}", "s32[] 7"},
           {"s32[2] {7, 7}"}, kSum);
}

TEST(ScalarFunctionTest, AComputationMayLoopAndBranch) {
  const std::string gcd = R"(
    nonzero { p = (s32[], s32[]) parameter(0) b = s32[] get-tuple-element(p), index=1
              z = s32[] constant(0) ROOT c = pred[] compare(b, z), direction=NE }
    step { p = (s32[], s32[]) parameter(0) a = s32[] get-tuple-element(p), index=0
           b = s32[] get-tuple-element(p), index=1 r = s32[] remainder(a, b)
           ROOT t = (s32[], s32[]) tuple(b, r) }
    flip { a = s32[] parameter(0) ROOT n = s32[] negate(a) }
    keep { ROOT a = s32[] parameter(0) })" +
                          OfTwo("gcd", R"(
    t = (s32[], s32[]) tuple(a, b) w = (s32[], s32[]) while(t), condition=nonzero, body=step
    g = s32[] get-tuple-element(w), index=0 z = s32[] constant(0)
    negative = pred[] compare(g, z), direction=LT
    ROOT c = s32[] conditional(negative, g, g), true_computation=flip, false_computation=keep)");
  ExpectOp("s32[3] map(a, b), dimensions={0}, to_apply=gcd",
           {"s32[3] {12, 7, -9}", "s32[3] {18, 0, 6}"}, {"s32[3] {6, 7, 3}"}, gcd);
}

TEST(ScalarFunctionTest, AReducerForCollectivesWorksInPlaceAtAnyLength) {
  XL_ASSERT_OK_AND_ASSIGN(
      const auto module,
      LoadModule(OfTwo("ENTRY f", "m = s32[] multiply(a, b) ROOT c = s32[] subtract(m, a)"),
                 false));
  XL_ASSERT_OK_AND_ASSIGN(const auto reducer, CreateCpuDevice()->CompileReducer(*module->entry()));
  for (const int count : {0, 1, 17, 2500}) {
    std::vector<int32_t> a(count + 1), b(count + 1, 3);
    std::iota(a.begin(), a.end(), 1);
    reducer(a.data(), b.data(), a.data(), count);
    for (int i = 0; i <= count; ++i) ASSERT_EQ(a[i], (i + 1) * (i < count ? 2 : 1));
  }
}

TEST(WindowTest, ReduceWindowPadsAndDilates) {
  ExpectOp(
      "s32[3] reduce-window(a, b), window={size=2 stride=2 pad=-1_3 lhs_dilate=2 rhs_dilate=3}, "
      "to_apply=sum",
      {"s32[4] {1, 2, 4, 8}", "s32[] 0"}, {"s32[3] {4, 8, 0}"}, kSum);
}

TEST(WindowTest, WindowsSpanManyTiles) {
  constexpr int kRows = 70, kColumns = 53;
  std::mt19937 random(1);
  const Literal x = RandomLiteral({ElementType::kS32, {kRows + 2, kColumns}}, random);
  std::vector<int> sums(kRows * kColumns), wins((kRows + 2) * kColumns);
  for (int i = 0; i < kRows * kColumns; ++i) {
    int best = i;
    for (const int at : {i, i + kColumns, i + 2 * kColumns}) {
      sums[i] += static_cast<int>(x.GetInteger(at));
      if (x.GetInteger(at) > x.GetInteger(best)) best = at;
    }
    wins[best] += sums[i];
  }
  ExpectResults(kSum + OfTwo("ge", "ROOT c = pred[] compare(a, b), direction=GE") + R"(ENTRY e {
      x = s32[72,53] parameter(0) zero = s32[] constant(0)
      sums = s32[70,53] reduce-window(x, zero), window={size=3x1}, to_apply=sum
      wins = s32[72,53] select-and-scatter(x, sums, zero), window={size=3x1}, select=ge, scatter=sum
      ROOT t = (s32[70,53], s32[72,53]) tuple(sums, wins) })",
                {x}, {Integers({kRows, kColumns}, sums), Integers({kRows + 2, kColumns}, wins)});
}

TEST(WindowTest, CumulativeSumsRunEitherWay) {
  for (const auto& [length, width] : {std::pair(100, 1), {20, 17}}) {
    std::vector<int> forwards, backwards;
    for (int i = 0; i < length; ++i) {
      forwards.insert(forwards.end(), width, 5 + i * (i + 1) / 2);
      backwards.insert(backwards.end(), width, 5 + (length - i) * (length - 1 + i) / 2);
    }
    const std::string shape = absl::StrCat("s32[", length, ",", width, "]");
    const std::string scan = absl::StrCat(
        shape, " reduce-window(x, five), to_apply=sum, window={size=", length, "x1 pad=");
    ExpectResults(absl::StrCat(kSum, "ENTRY e { x = ", shape,
                               " iota(), iota_dimension=0 five = s32[] constant(5) f = ", scan,
                               length - 1, "_0x0_0} b = ", scan, "0_", length - 1,
                               "x0_0} ROOT r = (", shape, ", ", shape, ") tuple(f, b) }"),
                  {}, {Integers({length, width}, forwards), Integers({length, width}, backwards)});
  }
}

TEST(WindowTest, SelectAndScatterNeverChoosesPadding) {
  ExpectOp("s32[4] select-and-scatter(a, b, c), window={size=2 pad=2_1}, select=ge, scatter=sum",
           {"s32[4] {-5, -3, -3, -4}", "s32[6] {1, 2, 4, 8, 16, 32}", "s32[] 0"},
           {"s32[4] {2, 12, 16, 32}"},
           kSum + OfTwo("ge", "ROOT c = pred[] compare(a, b), direction=GE"));
}

TEST(IndexingTest, GatherClampsItsStarts) {
  const std::string table = "s32[3,3] {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}";
  ExpectOp(
      "s32[2,3] gather(a, b), offset_dims={0}, collapsed_slice_dims={0}, start_index_map={1,0}, "
      "index_vector_dim=1, slice_sizes={1,2}",
      {table, "s8[3,2] {{0, 1}, {5, -1}, {1, 9}}"}, {"s32[2,3] {{4, 2, 8}, {5, 3, 9}}"});
  ExpectOp(
      "s32[3] gather(a, b), offset_dims={}, collapsed_slice_dims={1}, start_index_map={1}, "
      "operand_batching_dims={0}, start_indices_batching_dims={0}, index_vector_dim=1, "
      "slice_sizes={1,1}",
      {table, "u64[3] {1, 18446744073709551615, 0}"}, {"s32[3] {2, 6, 7}"});
}

TEST(IndexingTest, ScatterSkipsWindowsThatStickOut) {
  ExpectOp(
      "s32[4] scatter(a, b, c), update_window_dims={1}, inserted_window_dims={}, "
      "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum",
      {"s32[4] {1, 1, 1, 1}", "s32[4] {1, 3, -1, 2}",
       "s32[4,2] {{1, 2}, {4, 8}, {16, 32}, {64, 128}}"},
      {"s32[4] {1, 2, 67, 129}"}, kSum);
  ExpectOp(
      "(s32[2], f64[2]) scatter(a, b, c, d, e), update_window_dims={}, inserted_window_dims={0}, "
      "scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=swap",
      {"s32[2] {1, 2}", "f64[2] {3, 4}", "s32[1] {1}", "s32[1] {5}", "f64[1] {6}"},
      {"s32[2] {1, 5}", "f64[2] {3, 2}"},
      R"(swap { a = s32[] parameter(0) b = f64[] parameter(1) c = s32[] parameter(2) d = f64[] parameter(3)
                     old = f64[] convert(a) ROOT t = (s32[], f64[]) tuple(c, old) })");
}

TEST(IndexingTest, ManyUpdatesOfFewElementsKeepTheirOrder) {
  using Combine = int (*)(int, int);
  const std::pair<std::string, Combine> combiners[] = {
      {"ROOT c = s32[] add(a, b)", [](int a, int b) { return a + b; }},
      {"ROOT c = s32[] maximum(a, b)", [](int a, int b) { return std::max(a, b); }},
      {"ROOT c = s32[] subtract(b, a)", [](int a, int b) { return b - a; }},
      {"", [](int, int b) { return b; }}};
  std::mt19937 random(1);
  for (const auto& [body, combine] : combiners) {
    for (const auto& [rows, run] : {std::pair(3, 1), {900, 1}, {40, 3}}) {
      std::vector<int> indices(1100), updates(indices.size() * run), sums(rows * run, 5);
      for (int& update : updates) update = static_cast<int>(random() % 99);
      for (size_t i = 0; i < indices.size(); ++i) {
        const int row = indices[i] = static_cast<int>(random() % (rows + 2)) - 1;
        for (int j = 0; j < run && row >= 0 && row < rows; ++j) {
          sums[row * run + j] = combine(sums[row * run + j], updates[i * run + j]);
        }
      }
      ExpectResults(OfTwo("f", body) + absl::Substitute(R"(ENTRY e {
          five = s32[] constant(5) x = s32[$0,$1] broadcast(five), dimensions={}
          i = s32[1100] parameter(0) u = s32[1100,$1] parameter(1)
          ROOT s = s32[$0,$1] scatter(x, i, u), update_window_dims={1}, inserted_window_dims={0},
                   scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=f })",
                                                        rows, run),
                    {Integers({1100}, indices), Integers({1100, run}, updates)},
                    {Integers({rows, run}, sums)});
    }
  }
}

TEST(IndexingTest, GatherTakesElementsOfEveryWidth) {
  using enum ElementType;
  std::mt19937 random(1);
  for (const ElementType type : {kS8, kBF16, kF32, kF64}) {
    const Literal table = RandomLiteral({type, {6, 7}}, random);
    Literal expected(Shape(type, {600}));
    std::vector<int> indices;
    for (int i = 0; i < 600; ++i) {
      const int row = static_cast<int>(random() % 9) - 1,
                column = static_cast<int>(random() % 9) - 1;
      indices.insert(indices.end(), {row, column});
      expected.SetDouble(i, table.GetDouble(std::clamp(row, 0, 5) * 7 + std::clamp(column, 0, 6)));
    }
    ExpectResults(absl::Substitute(R"(ENTRY e { x = $0[6,7] parameter(0) i = s32[600,2] parameter(1)
        ROOT g = $0[600] gather(x, i), offset_dims={}, collapsed_slice_dims={0,1},
                 start_index_map={0,1}, index_vector_dim=1, slice_sizes={1,1} })",
                                   ElementTypeName(type)),
                  {table, Integers({600, 2}, indices)}, {expected});
  }
}

TEST(SortTest, LaterKeysBreakTies) {
  const std::string verdicts[] = {
      "eq = pred[] compare(a, b), direction=EQ both = pred[] and(eq, second) "
      "ROOT r = pred[] or(first, both)",
      "ne = pred[] compare(b, a), direction=NE ROOT r = pred[] select(ne, first, second)"};
  std::mt19937 random(1);
  for (const std::string& verdict : verdicts) {
    for (const ElementType type : {ElementType::kF32, ElementType::kS64}) {
      const Literal x = RandomLiteral({ElementType::kS32, {300}}, random);
      const Literal y = RandomLiteral({type, {300}}, random);
      std::vector<int> order(300);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {},
                        [&](int i) { return std::tuple(x.GetDouble(i), -y.GetDouble(i), i); });
      ExpectResults(absl::Substitute(R"(less {
          a = s32[] parameter(0) b = s32[] parameter(1) c = $0[] parameter(2) d = $0[] parameter(3)
          i = s32[] parameter(4) j = s32[] parameter(5)
          first = pred[] compare(a, b), direction=LT second = pred[] compare(c, d), direction=GT $1 }
        ENTRY e { x = s32[300] parameter(0) y = $0[300] parameter(1) i = s32[300] iota(), iota_dimension=0
          s = (s32[300], $0[300], s32[300]) sort(x, y, i), dimensions={0}, to_apply=less
          ROOT r = s32[300] get-tuple-element(s), index=2 })",
                                     ElementTypeName(type), verdict),
                    {x, y}, {Integers({300}, order)});
    }
  }
}

TEST(SortTest, IsStableWithAKeyOrWithAnyComparator) {
  const auto comparator = [](const std::string& body) {
    return "less { a = f64[] parameter(0) b = f64[] parameter(1) i = s8[] parameter(2) j = s8[] "
           "parameter(3) " +
           body + "}";
  };
  const std::string sort =
      "(f64[4,1], s8[4,1]) sort(a, b), dimensions={0}, is_stable=true, to_apply=less";
  const std::vector<std::string> input = {"f64[4,1] {{0}, {-2}, {-0}, {1}}",
                                          "s8[4,1] {{1}, {2}, {3}, {4}}"};
  ExpectOp(sort, input, {"f64[4,1] {{-2}, {0}, {-0}, {1}}", "s8[4,1] {{2}, {1}, {3}, {4}}"},
           comparator("ROOT c = pred[] compare(b, a), direction=GT"));
  ExpectOp(sort, input, {"f64[4,1] {{-2}, {1}, {0}, {-0}}", "s8[4,1] {{2}, {4}, {1}, {3}}"},
           comparator("x = f64[] abs(a) y = f64[] abs(b) c = pred[] compare(x, y), direction=LE "
                      "ROOT n = pred[] not(c)"));
}

TEST(SortTest, OrdersLongLines) {
  std::mt19937 random(1);
  std::vector<int> values(2 * 777);
  for (int& value : values) value = static_cast<int>(random());
  const Literal input = Integers({2, 777}, values);
  std::sort(values.begin(), values.begin() + 777);
  std::sort(values.begin() + 777, values.end());
  ExpectResults(OfTwo("less", "ROOT c = pred[] compare(a, b), direction=LT") +
                    "ENTRY e { x = s32[2,777] parameter(0) ROOT s = s32[2,777] sort(x), "
                    "dimensions={1}, to_apply=less }",
                {input}, {Integers({2, 777}, values)});
}

TEST(SortTest, TopKPrefersTheLowerIndex) {
  ExpectOp("(bf16[3], s32[3]) topk(a), k=3, largest=true", {"bf16[5] {1, 3, nan, 3, -1}"},
           {"bf16[3] {nan, 3, 3}", "s32[3] {2, 1, 3}"});
  std::mt19937 random(1);
  for (const int k : {1, 14}) {
    std::vector<int> values(251), order(values.size()), largest(k);
    for (int& value : values) value = static_cast<int>(random() % 60);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int i) { return std::pair(-values[i], i); });
    order.resize(k);
    std::ranges::transform(order, largest.begin(), [&](int i) { return values[i]; });
    ExpectResults(absl::Substitute("ENTRY e { x = s32[251] parameter(0) "
                                   "ROOT t = (s32[$0], s32[$0]) topk(x), k=$0, largest=true }",
                                   k),
                  {Integers({251}, values)}, {Integers({k}, largest), Integers({k}, order)});
  }
}

// The generators' published answers for a key and a counter of zero.
TEST(RandomBitsTest, MatchesTheKnownAnswers) {
  ExpectOp("(u64[2], u32[2]) rng-bit-generator(a), algorithm=rng_three_fry", {"u64[2] {0, 0}"},
           {"u64[2] {0, 1}", absl::StrCat("u32[2] {", 0x6b200159, ", ", 0x99ba4efe, "}")});
  ExpectOp("(u64[3], u32[3]) rng-bit-generator(a), algorithm=rng_default", {"u64[3] {0, 0, 0}"},
           {"u64[3] {0, 1, 0}",
            absl::StrCat("u32[3] {", 0x6627e8d5, ", ", 0xe169c58d, ", ", 0xbc57ac4c, "}")});
}

TEST(RefusalTest, PaddingBeyondAnyMemory) {
  const std::string text = kSum + R"(ENTRY e { x = s32[1,1] parameter(0) zero = s32[] constant(0)
    ROOT r = s32[2,2] reduce-window(x, zero), to_apply=sum, window={size=1x1 stride=4294967296x4294967296 pad=0_4294967296x0_4294967296} })";
  XL_ASSERT_OK_AND_ASSIGN(const auto module, LoadModule(text, true));
  EXPECT_TRUE(FailsWith(Evaluate(*module, {}).status(), {"padded operand"}));
}

TEST(RefusalTest, NamesWhatCannotRun) {
  XL_ASSERT_OK_AND_ASSIGN(
      const auto module,
      LoadModule(R"(ENTRY e { ROOT c = f32[] custom-call(), custom_call_target="mystery" })",
                 true));
  EXPECT_TRUE(FailsWith(Evaluate(*module, {}).status(), {"mystery", "not supported"}));
}

}  // namespace
}  // namespace xla_like::kernels
