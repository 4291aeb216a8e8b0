// `xla_like fft` on real processes and files.

#include <png.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <numbers>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "xla_like/io/json.h"
#include "xla_like/io/npy_header.h"
#include "xla_like/programs/fft/plan.h"
#include "xla_like/tests/command_process.h"
#include "xla_like/tests/fft/reference.h"

namespace xla_like {
namespace {

using enum ElementType;

std::string Npy(absl::string_view descr, DimSpan dims, bool fortran_order, absl::string_view data) {
  const std::string text =
      absl::StrFormat("{'descr': '%s', 'fortran_order': %s, 'shape': (%s,), }\n", descr,
                      fortran_order ? "True" : "False", absl::StrJoin(dims, ", "));
  return absl::StrCat("\x93NUMPY\x01", std::string{0, static_cast<char>(text.size()), 0}, text,
                      data);
}

class FftCommandTest : public testing::Test {
 protected:
  void WriteInput(const ExactArray& input, ElementType type) {
    folder_.Write("in.npy", FormatNpyHeader(Shape(type, input.dims)) + input.Bytes(type));
  }

  Arguments With(absl::string_view flags) const {
    Arguments arguments = {"fft", folder_.Path("in.npy"), folder_.Path("out.npy")};
    for (absl::string_view flag : absl::StrSplit(flags, ' ', absl::SkipEmpty())) {
      arguments.emplace_back(flag);
    }
    return arguments;
  }

  void ExpectOutput(const FftProblem& problem, const ExactArray& input) {
    const ExactArray expected = ReferenceFft(problem, input);
    const Shape shape(PlanFft(problem, 1).value().output.whole.type(), expected.dims);
    const std::string file = folder_.Read("out.npy"), header = FormatNpyHeader(shape);
    ASSERT_EQ(file.substr(0, header.size()), header);
    ASSERT_EQ(file.size(), header.size() + shape.byte_size());
    EXPECT_LT(RelativeError(ExactArray::FromBytes(shape, file.substr(header.size())), expected),
              Tolerance(problem));
  }

  void Check(const FftProblem& problem, absl::string_view more_flags) {
    const std::string flags = absl::StrCat(FlagsOf(problem), " ", more_flags);
    SCOPED_TRACE(absl::StrCat(DimsToString(problem.dims), " ", flags));
    const ExactArray input = ExactArray::Random(problem.dims, problem.type == FftType::kRfft, 1);
    WriteInput(input, PlanFft(problem, 1).value().input.whole.type());
    ASSERT_TRUE(RunCommand(With(flags)).Printed({"Plan:", "compute", "exchange", "peak"}));
    ExpectOutput(problem, input);
  }

  ScratchFolder folder_;
};

TEST_F(FftCommandTest, RandomProblemsOnEveryBackend) {
  std::mt19937 random(TestSeed());
  for (const char* backend : {"threads", "shm", "gloo", "tcp"}) {
    for (int ranks = 1; ranks <= 8; ++ranks) {
      Check(RandomProblem(random, 1 + random() % 3),
            absl::StrCat("--ranks ", ranks, " --backend ", backend));
    }
    const std::string flag = absl::StrCat("--backend ", backend);
    Check(RandomProblem(random, 3), flag + " --mesh 2x3");
    Check(RandomProblem(random, 1), flag + " --ranks 3 --decomposition bluestein");
  }
}

TEST_F(FftCommandTest, PartsThatInterleaveInTheFile) {
  Check({.dims = {24000, 3}, .axes = {0}}, "--ranks 3");
  Check({.dims = {12, 700, 9}, .transposed = true}, "--mesh 2x2 --backend threads");
  Check({.dims = {1200 * 125}, .transposed = true}, "--ranks 2");
  Check({.type = FftType::kIfft, .dims = {600, 2}, .axes = {0}, .transposed = true}, "--ranks 5");
}

TEST_F(FftCommandTest, ReadsFortranOrderAndBigEndian) {
  for (const Dims& dims : {Dims{7, 5, 6}, Dims{1125, 70}}) {
    const ExactArray input = ExactArray::Random(dims, /*real=*/false, 2);
    Dims reversed = IotaDims(std::ssize(dims));
    std::ranges::reverse(reversed);
    std::string data = input.Transposed(reversed).Bytes(kC64);
    for (auto part = data.begin(); part != data.end(); part += 4) std::reverse(part, part + 4);
    folder_.Write("in.npy", Npy(">c8", dims, /*fortran_order=*/true, data));
    ASSERT_TRUE(RunCommand(With("--ranks 3")).Printed({}));
    ExpectOutput({.dims = dims}, input);
  }
}

TEST_F(FftCommandTest, PromotesTypesAsNumPyDoes) {
  const auto check = [&](absl::string_view descr, const std::string& data, bool wide,
                         std::vector<std::complex<long double>> values) {
    folder_.Write("in.npy", Npy(descr, {2, 2}, false, data));
    ASSERT_TRUE(RunCommand(With("--ranks 2 --backend threads")).Printed({})) << descr;
    ExpectOutput({.dims = {2, 2}, .double_precision = wide}, {{2, 2}, std::move(values)});
  };
  check("|b1", {1, 0, 2, 1}, true, {1, 0, 1, 1});
  check("|u1", "\xFF\x01\x02\x03", true, {255, 1, 2, 3});
  check(">i2", "\xFF\xFE\x01\x01\x02\x01\x01\x02", true, {-2, 257, 513, 258});
  check("<i8", ScratchFolder::BytesOf<int64_t>({1L << 40, -5, 0, 9}), true, {0x1p40, -5, 0, 9});
  check("<f2", ScratchFolder::BytesOf<uint16_t>({0x3C00, 0xC000, 0x3800, 0}), false,
        {1, -2, .5, 0});
  check("<f4", ScratchFolder::BytesOf<float>({1, 2, 3, 5}), false, {1, 2, 3, 5});
}

TEST_F(FftCommandTest, PadsToFastLengthsAndReportsTheOrder) {
  const ExactArray input = ExactArray::Random({13, 22}, /*real=*/false, 3);
  WriteInput(input, kC64);
  EXPECT_TRUE(RunCommand(With("--ranks 2 --fast_lengths --transposed --json"))
                  .Printed({R"("axis_order": [1, 0])", R"("output_shape": [24, 14])"}));
  ExpectOutput({.dims = input.dims, .lengths = {14, 24}, .transposed = true}, input);
}

TEST_F(FftCommandTest, ReplacesItsInputThroughALink) {
  const ExactArray input = ExactArray::Random({6, 10}, /*real=*/false, 6);
  WriteInput(input, kC64);
  ASSERT_EQ(symlink("in.npy", folder_.Path("out.npy").c_str()), 0);
  ASSERT_TRUE(RunCommand(With("--ranks 2")).Printed({}));
  ExpectOutput({.dims = input.dims}, input);
  EXPECT_EQ(folder_.Read("in.npy"), folder_.Read("out.npy"));
}

TEST_F(FftCommandTest, TasksOfAJobWriteOneFile) {
  const ExactArray input = ExactArray::Random({9, 10}, /*real=*/false, 4);
  WriteInput(input, kC64);
  const std::string job = "--ranks 3 --num_nodes 2 --address " + FreeAddress() + " --task_id ";
  CommandProcess first(With(job + "0"));
  EXPECT_TRUE(RunCommand(With(job + "1")).Printed({"Wrote"}));
  EXPECT_TRUE(first.Wait().Printed({"Wrote"}));
  ExpectOutput({.dims = input.dims}, input);
  EXPECT_EQ(folder_.List(), (Arguments{"in.npy", "out.npy"}));
}

TEST_F(FftCommandTest, KillingEveryTaskLeavesNoFile) {
  WriteInput(ExactArray::Random({9, 10}, /*real=*/false, 4), kC64);
  const std::string job =
      "--ranks 2 --num_repeats 100000000 --num_nodes 2 --address " + FreeAddress() + " --task_id ";
  const auto await_files = [&](size_t count) {
    const absl::Time deadline = absl::Now() + absl::Minutes(1);
    while (folder_.List().size() != count && absl::Now() < deadline) usleep(1000);
    return folder_.List();
  };
  const CommandProcess first(With(job + "0")), second(With(job + "1"));
  ASSERT_EQ(await_files(2).size(), 2);
  // Neither may live to tidy up after the other.
  for (int signal : {SIGSTOP, SIGKILL}) {
    for (pid_t task : {first.pid(), second.pid()}) kill(-task, signal);
  }
  EXPECT_EQ(await_files(1), Arguments{"in.npy"});
}

TEST_F(FftCommandTest, AFailureLeavesTheOldOutput) {
  WriteInput(ExactArray::Random({64, 64}, /*real=*/false, 5), kC64);
  folder_.Write("out.npy", "old");
  CommandProcess process(With("--ranks 2 --backend shm --num_repeats 100000000"));
  kill(process.AwaitRanks(2)[1], SIGKILL);
  EXPECT_TRUE(process.Wait().Complained({"rank 1"}));
  EXPECT_TRUE(RunCommand(With("--type rfft")).Complained({"rfft needs real input"}));
  EXPECT_TRUE(RunCommand(With("--axes 2")).Complained({"axis 2 is out of range"}));
  EXPECT_TRUE(RunCommand(With("--axes one")).Complained({"--axes", "'one'"}, 2));
  EXPECT_TRUE(RunCommand(With("--shape 4x4")).Complained({"either"}, 2));
  Arguments over_input = With("--png");
  over_input.push_back(folder_.Path("./in.npy"));
  EXPECT_TRUE(RunCommand(over_input).Complained({"would replace the input"}, 2));
  EXPECT_TRUE(RunCommand(With("--png a.png --machine h100")).Complained({"--png needs a run"}, 2));
  folder_.Write("in.npy", Npy("<c8", {64, 64}, false, "short"));
  EXPECT_TRUE(RunCommand(With("")).Complained({"cut short"}));
  folder_.Write("in.npy", Npy("<U1", {1}, false, "text"));
  EXPECT_TRUE(RunCommand(With("")).Complained({"'<U1'", "expected bool"}));
  EXPECT_EQ(folder_.Read("out.npy"), "old");
  EXPECT_EQ(folder_.List(), (Arguments{"in.npy", "out.npy"}));
}

TEST_F(FftCommandTest, DrawsThePeakWhereItsFrequencyIs) {
  ExactArray wave = {{8, 10}};
  for (int i = 0; i < 80; ++i) {
    const int row = i / 10, column = i % 10;
    wave.values.push_back(std::polar(1.0, 2 * std::numbers::pi * (3 * row / 8.0 - column / 10.0)));
  }
  WriteInput(wave, kC128);
  for (const char* flags : {"--ranks 3", "--ranks 2 --transposed"}) {
    Arguments arguments = With(flags);
    arguments.insert(arguments.end(), {"--png", folder_.Path("spectrum.png")});
    ASSERT_TRUE(RunCommand(arguments).Printed({"spectrum.png"}));
    png_image image = {.version = PNG_IMAGE_VERSION};
    ASSERT_TRUE(png_image_begin_read_from_file(&image, folder_.Path("spectrum.png").c_str()));
    std::vector<uint8_t> pixels(PNG_IMAGE_SIZE(image)), expected(80);
    ASSERT_TRUE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr));
    expected[(4 + 3) * 10 + (5 - 1)] = 255;
    EXPECT_EQ(pixels, expected);
  }
}

TEST_F(FftCommandTest, EmitsAModuleThatRuns) {
  const Ending emitted = RunCommand({"fft", "--shape", "6x10x7", "--mesh", "2x2", "--emit_hlo"});
  ASSERT_TRUE(emitted.Printed({"HloModule pencil_fft", "all-to-all"}));
  EXPECT_TRUE(RunCommand({"run", folder_.Write("fft.hlo", emitted.out)}).Printed({"out0"}));
}

TEST_F(FftCommandTest, PeakMemoryIsTwoShards) {
  const Ending ending =
      RunCommand({"fft", "--shape", "4096x8192", "--ranks", "2", "--num_repeats", "1", "--json"});
  XL_ASSERT_OK_AND_ASSIGN(auto report, ParseJsonObject(ending.out));
  const double shard = 128 << 20, peak = std::get<double>(report["peak_memory_bytes"]);
  EXPECT_GT(peak, shard);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  EXPECT_LT(peak, 2.25 * shard + (64 << 20));
#endif
}

}  // namespace
}  // namespace xla_like
