// The pass that spreads XLA's gathered transforms, against the same module without it.

#include <algorithm>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "xla_like/core/alignment.h"
#include "xla_like/core/test_support.h"
#include "xla_like/hlo/parser.h"
#include "xla_like/loaded_executable.h"
#include "xla_like/tests/fft/reference.h"

namespace xla_like {
namespace {

// "gathers exchanges", after the passes.
std::string CountCollectives(const std::string& text) {
  auto after = ModuleTextAfterPasses(ParseModule(text).value());
  if (!after.ok()) return after.status().ToString();
  const auto count = [&](absl::string_view word) {
    return absl::StrReplaceAll({{word, ""}}, &*after);
  };
  return absl::StrCat(count(" all-gather("), " ", count(" all-to-all("));
}

void ExpectSameResults(const std::string& text) {
  SCOPED_TRACE(text);
  XL_ASSERT_OK_AND_ASSIGN(const Executable executable, Executable::Compile(text));
  const Shape& shape = executable.parameter_shapes()[0];
  std::vector<std::vector<Literal>> arguments(executable.num_devices(), {Literal(shape)});
  for (size_t rank = 0; rank < arguments.size(); ++rank) {
    const std::string bytes = ExactArray::Random(shape.dims(), false, rank).Bytes(shape.type());
    bytes.copy(reinterpret_cast<char*>(arguments[rank][0].mutable_bytes().data()), bytes.size());
  }
  const auto run = [&](const PipelineOptions& passes) {
    ExactArray all;
    const auto results = RunOnThreads(text, arguments, {.passes = passes});
    XL_EXPECT_OK(results.status());
    for (const auto& result : results.value()) {
      const auto bytes = result[0].bytes();
      const ExactArray part = ExactArray::FromBytes(
          result[0].shape(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      all.values.insert(all.values.end(), part.values.begin(), part.values.end());
    }
    return all;
  };
  EXPECT_LT(RelativeError(run({.verify_each_pass = true}), run({.optimize = false})), 1e-14);
}

// On 4 partitions. `body` makes `y` from `x`, and may use `start`, which is `block` times the rank.
std::string Module(absl::string_view shard, int block, absl::string_view body) {
  return absl::StrCat("HloModule m, num_partitions=4\nENTRY main { x = ", shard, " parameter(0)",
                      " id = u32[] partition-id() block = u32[] constant(", block,
                      ") start = multiply(id, block) zero = u32[] constant(0) ",
                      absl::StrReplaceAll(body, {{"ALL",
                                                  "channel_id=1, replica_groups={{0,1,2,3}}, "
                                                  "use_global_device_ids=true"}}),
                      "}");
}

void Check(absl::string_view shard, int block, absl::string_view body, absl::string_view counts) {
  const std::string text = Module(shard, block, body);
  EXPECT_EQ(CountCollectives(text), std::string(counts)) << body;
  ExpectSameResults(text);
}

constexpr char kRows[] =
    "g = c128[8,12] all-gather(x), dimensions={0}, ALL f = fft(g), fft_type=FFT, ";

TEST(DistributeFfts, ExchangesNoMoreThanTheShardingsNeed) {
  const std::string same = " y = dynamic-slice(f, start, zero), dynamic_slice_sizes={2,12}";
  const std::string other = " y = dynamic-slice(f, zero, start), dynamic_slice_sizes={8,3}";
  Check("c128[2,12]", 2, absl::StrCat(kRows, "fft_length={12}", same), "0 0");
  Check("c128[2,12]", 3, absl::StrCat(kRows, "fft_length={12}", other), "0 1");
  Check("c128[2,12]", 3, absl::StrCat(kRows, "fft_length={8,12}", other), "0 1");
  Check("c128[2,12]", 2, absl::StrCat(kRows, "fft_length={8,12}", same), "0 2");
}

TEST(DistributeFfts, FoldsOneLongAxis) {
  for (const char* type : {"FFT", "IFFT"}) {
    Check("c128[72]", 72,
          absl::StrCat(
              "g = c128[288] all-gather(x), dimensions={0}, ALL f = fft(g), fft_type=", type,
              ", fft_length={288} y = dynamic-slice(f, start), ", "dynamic_slice_sizes={72}"),
          "0 3");
  }
  Check("c128[5]", 5,
        "g = c128[20] all-gather(x), dimensions={0}, ALL f = fft(g), fft_type=FFT, fft_length={20} "
        "y = dynamic-slice(f, start), dynamic_slice_sizes={5}",
        "1 0");
}

TEST(DistributeFfts, LeavesOtherSlicesAlone) {
  const std::string fft = absl::StrCat(kRows, "fft_length={8,12} ");
  const std::string slice = " s = dynamic-slice(f, start, zero), dynamic_slice_sizes={2,12}";
  Check("c128[2,12]", 1, fft + slice, "1 0");
  Check("c128[2,12]", 2, fft + slice + " y = concatenate(s, f), dimensions={0}", "1 0");
  Check("c128[2,12]", 2, fft + slice + " y = concatenate(s, g), dimensions={0}", "1 2");
}

TEST(DistributeFfts, DoesNotMoveACollectivePastASend) {
  const std::string body = absl::StrCat(kRows, R"(fft_length={8,12} t = token[] after-all()
    r = (u32[], u32[], token[]) recv(t), channel_id=2,
        frontend_attributes={_xla_send_recv_source_target_pairs={{0,1}}}
    s = send(id, t), channel_id=2, frontend_attributes={_xla_send_recv_source_target_pairs={{0,1}}}
    rd = recv-done(r), channel_id=2
    sd = send-done(s), channel_id=2
    y = dynamic-slice(f, start, zero), dynamic_slice_sizes={2,12})");
  Check("c128[2,12]", 2, body, "1 0");
}

// A mesh of 2 x 3 replicas, with any dimensions split before and after, and sizes that need not
// divide.
std::string RandomModule(std::mt19937& random) {
  const int64_t rank = 2 + random() % 3, transformed = 1 + random() % std::min<int64_t>(rank, 3);
  const auto type = static_cast<FftType>(random() % 4);
  Dims input(rank);
  for (int64_t& size : input) size = 2 + random() % 7;
  Dims lengths(input.end() - transformed, input.end()), output = input;
  if (type == FftType::kIrfft) input.back() = input.back() / 2 + 1;
  if (type == FftType::kRfft) output.back() = output.back() / 2 + 1;

  Dims from = IotaDims(rank), to = from, shard = input, block = output, padding(rank);
  std::ranges::shuffle(from, random);
  std::ranges::shuffle(to, random);
  if (random() % 2 == 0) to = from;
  const struct {
    int64_t size;
    const char *groups, *position;
  } mesh[] = {{2, "{{0,3},{1,4},{2,5}}", "divide"}, {3, "{{0,1,2},{3,4,5}}", "remainder"}};
  std::vector<std::string> starts(rank, "zero"), bounds;
  std::string body, gathered = "x";
  const int axes_before = random() % 4 == 0 ? 1 : 2, axes_after = random() % 4 == 0 ? 1 : 2;
  for (int axis = 0; axis < axes_before; ++axis) {
    shard[from[axis]] = CeilDiv(input[from[axis]], mesh[axis].size);
  }
  const char* element = type == FftType::kRfft ? "f64" : "c128";
  Dims dims = shard;
  for (int axis = 0; axis < axes_before; ++axis) {
    dims[from[axis]] *= mesh[axis].size;
    absl::StrAppendFormat(
        &body, "g%d = %s[%s] all-gather(%s), dimensions={%d}, replica_groups=%s\n", axis, element,
        absl::StrJoin(dims, ","), gathered, from[axis], mesh[axis].groups);
    gathered = absl::StrCat("g", axis);
  }
  for (int axis = 0; axis < axes_after; ++axis) {
    const int64_t dim = to[axis];
    block[dim] = CeilDiv(output[dim], mesh[axis].size);
    padding[dim] = block[dim] * mesh[axis].size - output[dim];
    starts[dim] = absl::StrCat("s", axis);
    absl::StrAppendFormat(&body, "%s = multiply(%s(id, three), u32[] constant(%d))\n", starts[dim],
                          mesh[axis].position, block[dim]);
  }
  for (const int64_t size : input) bounds.push_back(absl::StrCat("[0:", size, "]"));
  return absl::StrFormat(
      R"(HloModule m, replica_count=6
ENTRY main { x = %s[%s] parameter(0)
id = u32[] replica-id() zero = u32[] constant(0) three = u32[] constant(3) filler = %s
%scropped = slice(%s), slice={%s}
f = fft(cropped), fft_type=%s, fft_length=%s
padded = pad(f, filler), padding=0_%s
y = dynamic-slice(padded, %s), dynamic_slice_sizes=%s })",
      element, absl::StrJoin(shard, ","),
      type == FftType::kIrfft ? "f64[] constant(7)" : "c128[] constant((7, 1))", body, gathered,
      absl::StrJoin(bounds, ","), absl::AsciiStrToUpper(NameOf(type)), DimsToString(lengths),
      absl::StrJoin(padding, "x0_"), absl::StrJoin(starts, ","), DimsToString(block));
}

TEST(DistributeFfts, RandomMeshes) {
  constexpr int kModules = 80;
  std::mt19937 random(TestSeed());
  int without_gather = 0;
  for (int i = 0; i < kModules && !HasFailure(); ++i) {
    const std::string text = RandomModule(random);
    ExpectSameResults(text);
    without_gather += CountCollectives(text).starts_with("0 ") ? 1 : 0;
  }
  EXPECT_GT(without_gather, kModules / 2);
}

}  // namespace
}  // namespace xla_like
