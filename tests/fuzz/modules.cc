#include "tests/fuzz/modules.h"

#include <glob.h>

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/hlo/analysis/deadlocks.h"
#include "xla_like/hlo/parser.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/hlo/verifier.h"
#include "xla_like/io/file.h"
#include "xla_like/loaded_executable.h"

namespace xla_like::fuzz {
namespace {

using Results = std::vector<std::vector<Literal>>;

constexpr int kMostDevicesCompiled = 64, kMostDevicesRun = 4;
constexpr int64_t kMostBytesRun = 2048, kWidestWindowRun = 16;

void RequireRoundTrip(const HloModule& module, DeviceGrid grid) {
  const std::string text = PrintModule(module);
  const std::unique_ptr<HloModule> again = Required(ParseModule(text, "<printed>"));
  Require(VerifyModule(*again, grid));
  Require(Fingerprint(*again->entry()) == Fingerprint(*module.entry()),
          "this text does not read back as the module that it was printed from:\n" + text);
}

bool Anywhere(const HloModule& module, bool (*fits)(const HloInstruction&)) {
  for (const HloComputation* computation : module.Computations()) {
    for (const HloInstruction* instruction : computation->instructions()) {
      if (fits(*instruction)) return true;
    }
  }
  return false;
}

bool MayRunLong(const HloInstruction& instruction) {
  const bool convolves = instruction.opcode() == HloOpcode::kConvolution;
  const Window& window = convolves ? instruction.convolution().window : instruction.window();
  return instruction.opcode() == HloOpcode::kWhile ||
         instruction.shape().byte_size() > kMostBytesRun ||
         std::ranges::any_of(window, [](const auto& side) { return side.size > kWidestWindowRun; });
}

// Passes may round otherwise, and reorder what a computation combines, which it need not allow.
bool MayDifferOptimised(const HloInstruction& instruction) {
  const bool combines = !instruction.called().empty() && !IsCollective(instruction.opcode()) &&
                        ClassOf(instruction.opcode()) != OpcodeClass::kStructural &&
                        MatchReductionKind(*instruction.to_apply()) == ReductionKind::kCustom;
  return combines || std::ranges::any_of(instruction.shape().Leaves(), [](const Shape& leaf) {
           return leaf.is_array() && IsFloat(RealType(leaf.type()));
         });
}

absl::StatusOr<Results> Run(const Executable& executable) {
  Results arguments(executable.num_devices());
  int64_t next = 0;
  for (std::vector<Literal>& device : arguments) {
    for (const Shape& shape : executable.parameter_shapes()) {
      Literal& values = device.emplace_back(shape);
      for (int64_t i = 0; i < shape.element_count(); ++i) values.SetInteger(i, ++next * 5 % 11 - 2);
    }
  }
  const auto threads = Required(CreateCollectives("threads", {.timeout = absl::Seconds(2)}));
  absl::StatusOr<LoadedExecutable> loaded =
      LoadedExecutable::Load(executable, *threads, {.threads_per_device = 1});
  if (!loaded.ok()) return loaded.status();
  return loaded->Run(arguments);
}

bool RunsToItsEnd(const Executable& executable) {
  const DeadlockReport report = FindDeadlocks(executable.module(), executable.grid());
  return report.certain.ok() && report.possible.empty();
}

}  // namespace

Strings ModuleTexts() {
  const char* more = std::getenv("XLA_LIKE_MORE_SEEDS");
  Strings texts;
  for (const char* pattern :
       {"examples/*.hlo", "hlo/proto/testdata/*.hlo", "tests/fuzz/seeds/*.hlo", more ? more : ""}) {
    glob_t found = {};
    glob(pattern, 0, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; ++i) {
      const File file = Required(File::OpenToRead(found.gl_pathv[i]));
      texts.push_back(Required(file.ReadToEnd(kMaxTextBytes)));
    }
    globfree(&found);
  }
  return texts;
}

const std::vector<Strings>& HloAlternatives() {
  static const std::vector<Strings> kLists = [] {
    std::vector<Strings> lists = {{"true", "false"},
                                  {"EQ", "NE", "GE", "GT", "LE", "LT"},
                                  {"FFT", "IFFT", "RFFT", "IRFFT"},
                                  {"inf", "-inf", "nan", "-0.0", "1e39"},
                                  {"replica_count", "num_partitions"},
                                  {"token"}};
    for (const ElementTypeInfo& info : kElementTypes) lists.back().emplace_back(info.name);
    std::map<std::pair<OpcodeClass, int>, Strings> opcodes;
    for (const OpcodeInfo& info : kOpcodes) {
      opcodes[{info.opcode_class, info.arity}].emplace_back(info.name);
    }
    for (const auto& [kind, names] : opcodes) lists.push_back(names);
    return lists;
  }();
  return kLists;
}

bool TryModule(absl::FunctionRef<absl::StatusOr<std::unique_ptr<HloModule>>()> read) {
  absl::StatusOr<std::unique_ptr<HloModule>> module = read();
  if (!module.ok()) return false;
  const absl::StatusOr<DeviceGrid> grid = InferDeviceGrid(**module);
  if (!grid.ok() || !VerifyModule(**module, *grid).ok()) return false;
  if (grid->size() > kMostDevicesCompiled) return true;
  RequireRoundTrip(**module, *grid);
  const bool is_quick = grid->size() <= kMostDevicesRun && !Anywhere(**module, MayRunLong);
  const bool is_exact = is_quick && !Anywhere(**module, MayDifferOptimised);

  const absl::StatusOr<Executable> optimised =
      Executable::Compile(*std::move(module), {.passes = {.verify_each_pass = true}});
  const absl::string_view complaint = optimised.status().message();
  Require(!absl::StartsWith(complaint, "after ") && !absl::IsInternal(optimised.status()),
          complaint);
  if (!optimised.ok() || !RunsToItsEnd(*optimised) || !is_quick) return true;
  const absl::StatusOr<Results> results = Run(*optimised);
  if (!results.ok() || !is_exact) return true;
  // It may refuse an instruction that the optimising passes found to be unused.
  const absl::StatusOr<Executable> plain =
      Executable::Compile(Required(read()), {.passes = {.optimize = false}});
  if (!plain.ok() || !RunsToItsEnd(*plain)) return true;
  const absl::StatusOr<Results> expected = Run(*plain);
  Require(!expected.ok() || *results == *expected, "the optimising passes change a result");
  return true;
}

}  // namespace xla_like::fuzz
