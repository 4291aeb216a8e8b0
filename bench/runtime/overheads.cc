// Prints what the runtime adds: to an iteration, to a collective, and to loading a large module.
//
//   overheads                   Loops of collectives, beside direct calls.
//   overheads 100000 1000000    Load times for modules of that many instructions.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "xla_like/cli/median.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/parser.h"
#include "xla_like/loaded_executable.h"

namespace xla_like {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int kRanks = 2;
constexpr int kTrips = 1000;
constexpr int kRounds = 41;

constexpr absl::string_view kPreamble = R"(HloModule overheads, replica_count=2
sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT r = f32[] add(a, b)
}
)";

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The trip count is an argument, so that no pass can remove the loop.
std::string Loop(int64_t bytes, absl::string_view operation) {
  return absl::StrCat(kPreamble, absl::Substitute(R"(
more {
  s = (s32[], s32[], f32[$0]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  n = s32[] get-tuple-element(s), index=1
  ROOT r = pred[] compare(i, n), direction=LT
}
body {
  s = (s32[], s32[], f32[$0]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  n = s32[] get-tuple-element(s), index=1
  x = f32[$0] get-tuple-element(s), index=2
  y = f32[$0] $1
  one = s32[] constant(1)
  next = s32[] add(i, one)
  ROOT r = (s32[], s32[], f32[$0]) tuple(next, n, y)
}
ENTRY main {
  n = s32[] parameter(0)
  x = f32[$0] parameter(1)
  zero = s32[] constant(0)
  initial = (s32[], s32[], f32[$0]) tuple(zero, n, x)
  ROOT loop = (s32[], s32[], f32[$0]) while(initial), condition=more, body=body
})",
                                                  bytes / 4, operation));
}

struct LoopBody {
  absl::string_view hlo;
  // Moves data from `a` to `b`, or in place.
  Future (*direct)(Communicator&, const BufferView& a, const BufferView& b);
  bool in_place;
};

constexpr LoopBody kBodies[] = {
    {"copy(x)", [](Communicator&, const BufferView&, const BufferView&) { return Future(); }, true},
    {"all-reduce(x), replica_groups={}, to_apply=sum",
     [](Communicator& communicator, const BufferView& a, const BufferView&) {
       return communicator.AllReduce(a, a, ElementType::kF32, ReductionKind::kSum);
     },
     true},
    {"all-to-all(x), replica_groups={}, dimensions={0}",
     [](Communicator& communicator, const BufferView& a, const BufferView& b) {
       return communicator.AllToAll(a, b, ElementType::kF32);
     },
     false},
    {"collective-permute(x), source_target_pairs={{0,1},{1,0}}",
     [](Communicator& communicator, const BufferView& a, const BufferView& b) {
       const RankId other(1 - communicator.rank().value());
       return communicator.CollectivePermute(a, b, ElementType::kF32, other, {&other, 1});
     },
     false},
};

// Alternates the loop and the direct calls, and prints rank 0's medians.
absl::Status CompareWithDirectCalls(const LoopBody& body, int64_t bytes) {
  XL_ASSIGN_OR_RETURN(const Executable executable, Executable::Compile(Loop(bytes, body.hlo)));
  XL_ASSIGN_OR_RETURN(const auto threads, CreateCollectives("threads"));
  XL_ASSIGN_OR_RETURN(auto loaded, LoadedExecutable::Load(executable, *threads));
  XL_ASSIGN_OR_RETURN(const Communicators communicators, threads->CreateLocalCommunicators(kRanks));
  const std::vector<int> cpus = AllowedCpusByCore();
  const absl::Status status = loaded.ForEachDevice([&](int rank, LoadedDevice& device) {
    BindThisThread(ShareOfRank(cpus, rank, kRanks));
    XL_ASSIGN_OR_RETURN(const DeviceBuffers buffers, loaded.AllocateBuffers());
    buffers.arguments[0].As<int32_t>()[0] = kTrips;
    BufferView a = buffers.arguments[1].view(), b = buffers.results[2].view();
    std::vector<double> looped, direct;
    for (int round = 0; round < kRounds; ++round) {
      XL_RETURN_IF_ERROR(device.Barrier());
      Clock::time_point start = Clock::now();
      XL_RETURN_IF_ERROR(device.Execute(buffers));
      looped.push_back(SecondsSince(start) * 1e9 / kTrips);
      start = Clock::now();
      for (int trip = 0; trip < kTrips; ++trip) {
        XL_RETURN_IF_ERROR(body.direct(*communicators[rank], a, b).Await());
        if (!body.in_place) std::swap(a, b);
      }
      direct.push_back(SecondsSince(start) * 1e9 / kTrips);
    }
    if (rank == 0) {
      const absl::string_view name = body.hlo.substr(0, body.hlo.find('('));
      absl::PrintF("| %-18s | %6d | %8.0f | %8.0f |\n", name == "copy" ? "nothing" : name, bytes,
                   Median(looped), Median(direct));
    }
    return absl::OkStatus();
  });
  BindThisThread(cpus);
  return status;
}

// Layers of a dot, elementwise operations and a collective, with links back to earlier layers.
std::string Layers(int instructions) {
  std::string text = absl::StrCat(kPreamble, R"(ENTRY main {
  w = f32[8,8] parameter(0)
  x0 = f32[4,8] parameter(1)
)");
  for (int layer = 1; layer <= instructions / 5; ++layer) {
    absl::SubstituteAndAppend(&text, R"(
  d$0 = f32[4,8] dot(x$1, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  r$0 = f32[4,8] all-reduce(d$0), replica_groups={{0,1}}, to_apply=sum
  t$0 = f32[4,8] tanh(r$0)
  m$0 = f32[4,8] multiply(t$0, x$1)
  x$0 = f32[4,8] add(m$0, x$2))",
                              layer, layer - 1, layer / 2);
  }
  return text + "\n}\n";
}

absl::Status TimeLoading(int instructions) {
  const std::string text = Layers(instructions);
  XL_ASSIGN_OR_RETURN(const auto threads, CreateCollectives("threads"));
  const Clock::time_point start = Clock::now();
  XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, ParseModule(text));
  const double parsed = SecondsSince(start);
  XL_ASSIGN_OR_RETURN(const Executable executable, Executable::Compile(std::move(module)));
  const double compiled = SecondsSince(start);
  XL_ASSIGN_OR_RETURN(const auto loaded, LoadedExecutable::Load(executable, *threads));
  const double total = SecondsSince(start);
  absl::PrintF("| %8d | %5.2f | %5.2f | %5.2f | %5.2f |\n", instructions, parsed, compiled - parsed,
               total - compiled, total);
  return absl::OkStatus();
}

absl::Status Main(std::span<char*> arguments) {
  if (arguments.empty()) {
    std::puts("| Loop body | Bytes | Iteration, ns | Direct call, ns |\n|---|--:|--:|--:|");
    for (const LoopBody& body : kBodies) {
      for (int64_t bytes : {64, 4096, 65536}) {
        XL_RETURN_IF_ERROR(CompareWithDirectCalls(body, bytes));
        if (&body == kBodies) break;
      }
    }
    return absl::OkStatus();
  }
  std::puts("| Instructions | Parse, s | Compile, s | Load, s | All, s |\n|--:|--:|--:|--:|--:|");
  for (const char* argument : arguments) {
    int instructions = 0;
    if (!absl::SimpleAtoi(argument, &instructions)) {
      return InvalidArgument("expected a number of instructions, found ", argument);
    }
    XL_RETURN_IF_ERROR(TimeLoading(instructions));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace xla_like

int main(int argc, char** argv) {
  const absl::Status status = xla_like::Main(std::span(argv, argc).subspan(1));
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
  return status.ok() ? 0 : 1;
}
