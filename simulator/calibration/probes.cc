#include "xla_like/simulator/calibration/probes.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "xla_like/core/alignment.h"

namespace xla_like::simulator {
namespace {

using absl::StrCat;
using absl::Substitute;
using enum Probe::Figure;
using Setter = std::function<void(Machine&, double)>;

// The guess for a rate, so that it hides no other figure before it is fitted itself.
constexpr double kHighRate = 1e15;
constexpr int64_t kMaxArrayBytes = 256 << 20;
// None is a power of two, so that the sizes which people try are not the ones that were fitted.
constexpr int64_t kCollectiveBytes[] = {24,        768,     3 << 10,  12 << 10, 48 << 10, 192 << 10,
                                        768 << 10, 3 << 20, 12 << 20, 24 << 20, 48 << 20};

constexpr char kComputations[] = R"(
sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}
less {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = pred[] compare(a, b), direction=LT
}
)";

// x = x + y, 100 times.
constexpr char kLoop[] = R"(
test {
  state = (s32[], f32[$0], f32[$0]) parameter(0)
  i = s32[] get-tuple-element(state), index=0
  n = s32[] constant(100)
  ROOT more = pred[] compare(i, n), direction=LT
}
body {
  state = (s32[], f32[$0], f32[$0]) parameter(0)
  i = s32[] get-tuple-element(state), index=0
  x = f32[$0] get-tuple-element(state), index=1
  y = f32[$0] get-tuple-element(state), index=2
  one = s32[] constant(1)
  j = s32[] add(i, one)
  z = f32[$0] add(x, y)
  ROOT next = (s32[], f32[$0], f32[$0]) tuple(j, z, y)
}
ENTRY main {
  x = f32[$0] parameter(0)
  y = f32[$0] parameter(1)
  zero = s32[] constant(0)
  start = (s32[], f32[$0], f32[$0]) tuple(zero, x, y)
  end = (s32[], f32[$0], f32[$0]) while(start), condition=test, body=body
  ROOT z = f32[$0] get-tuple-element(end), index=1
})";

// The entry's lines, for each figure of the vector unit. x and y are f32[256,64].
struct VectorProbe {
  void (VectorUnit::*set)(double);
  const char* lines;
};
constexpr VectorProbe kVectorProbes[] = {
    {&VectorUnit::set_divide_ops, "a = f32[256,64] divide(x, y)\n b = f32[256,64] divide(a, y)"},
    {&VectorUnit::set_function_ops, "a = f32[256,64] tanh(x)\n b = f32[256,64] exponential(a)"},
    {&VectorUnit::set_reduce_ops,
     "a = f32[256,64] multiply(x, x)\n b = f32[] reduce(a, zero), dimensions={0,1}, to_apply=sum"},
    {&VectorUnit::set_row_ops,
     "a = f32[1024,16] reshape(x)\n b = f32[1024] reduce(a, zero), dimensions={1}, to_apply=sum"},
    {&VectorUnit::set_transpose_ops, "a = f32[64,256] transpose(x), dimensions={1,0}"},
    {&VectorUnit::set_index_ops,
     "i = s32[2048,1] parameter(2)\n a = f32[2048,8] reshape(x)\n b = f32[2048,8] gather(a, i), "
     "offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, "
     "slice_sizes={1,8}"},
    {&VectorUnit::set_window_ops,
     "a = f32[254,62] reduce-window(x, zero), window={size=3x3}, to_apply=sum"},
    {&VectorUnit::set_sort_ops, "a = f32[256,64] sort(x), dimensions={0}, to_apply=less"},
    {&VectorUnit::set_fft_ops,
     "c = c64[512,512] parameter(2)\n a = c64[512,512] fft(c), fft_type=FFT, fft_length={512,512}"},
    {&VectorUnit::set_random_ops,
     "s = u64[2] parameter(2)\n a = (u64[2], u32[256,64]) rng-bit-generator(s), "
     "algorithm=rng_default"},
};

class Planner {
 public:
  explicit Planner(const Host& host) : host_(host) {}

  Calibration Plan() && {
    Machine& machine = calibration_.machine;
    machine.set_name(StrCat("this host, ", host_.ranks, " ranks on ", host_.backend));
    machine.set_collectives_use_cores(true);
    machine.mutable_vector_unit()->set_ops_per_second(kHighRate);
    AddEntry("x = f32[] parameter(0)\n y = f32[] negate(x)", &Machine::set_execution_seconds,
             kSeconds);
    Add(Substitute(kLoop, 16), &Machine::set_launch_seconds, kSeconds);
    AddVectorUnit();
    AddMemories();
    AddMatrixUnit();
    if (host_.ranks > 1) AddNetwork();
    return std::move(calibration_);
  }

 private:
  void Add(const std::string& computations, Setter set, Probe::Figure figure) {
    calibration_.probes.push_back(
        {StrCat("HloModule probe, replica_count=", host_.ranks, kComputations, computations),
         std::move(set), figure});
  }
  // The last line is the root.
  void AddEntry(const std::string& lines, Setter set, Probe::Figure figure) {
    Add(StrCat("ENTRY main {\n", lines, "\n}"), std::move(set), figure);
  }

  void AddVectorUnit() {
    const std::string arrays =
        "x = f32[256,64] parameter(0)\n y = f32[256,64] parameter(1)\n zero = f32[] constant(0)\n";
    const auto setter = [](void (VectorUnit::*set)(double)) {
      return
          [set](Machine& machine, double value) { (machine.mutable_vector_unit()->*set)(value); };
    };
    std::string chain = "v0 = f32[256,64] add(x, y)\n";
    for (int i = 1; i < 12; ++i) {
      absl::SubstituteAndAppend(&chain, "v$0 = f32[256,64] $1(v$2, $3)\n", i,
                                i % 2 == 1 ? "multiply" : "add", i - 1, i % 2 == 1 ? "x" : "y");
    }
    AddEntry(arrays + chain, setter(&VectorUnit::set_ops_per_second), kRate);
    for (const auto& [set, lines] : kVectorProbes) AddEntry(arrays + lines, setter(set), kCount);
  }

  void AddMemories() {
    for (size_t level = 0; level <= host_.cache_bytes.size(); ++level) {
      const bool is_cache = level < host_.cache_bytes.size();
      Memory& memory = *calibration_.machine.add_memories();
      memory.set_name(is_cache ? StrCat("L", level + 1) : "DRAM");
      memory.set_kind(is_cache ? Memory::CACHE : Memory::MAIN);
      memory.set_bytes(is_cache ? host_.cache_bytes[level] : host_.memory_bytes);
      memory.set_bytes_per_second(kHighRate);
      // Each array takes a sixth of the cache, or twice the last one.
      const int64_t last = level == 0 ? 0 : host_.cache_bytes[level - 1];
      const int64_t bytes = is_cache ? std::max(host_.cache_bytes[level] / 6, last / 2)
                                     : std::clamp<int64_t>(2 * last, 32 << 20, kMaxArrayBytes);
      const int64_t count = RoundUp(bytes, 4096) / 4;
      const Setter set = [level](Machine& machine, double value) {
        machine.mutable_memories(level)->set_bytes_per_second(value);
      };
      if (bytes < (1 << 20)) {
        Add(Substitute(kLoop, count), set, kRate);
      } else {
        AddEntry(Substitute(
                     "x = f32[$0] parameter(0)\n y = f32[$0] parameter(1)\n z = f32[$0] add(x, y)",
                     count),
                 set, kRate);
      }
    }
  }

  void AddProduct(absl::string_view type, int rows, int terms, int columns, Setter set,
                  Probe::Figure figure) {
    AddEntry(Substitute("x = $0[$1,$2] parameter(0)\n y = $0[$2,$3] parameter(1)\n z = $0[$1,$3] "
                        "dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
                        type, rows, terms, columns),
             std::move(set), figure);
  }

  void AddMatrixUnit() {
    MatrixUnit& unit = *calibration_.machine.mutable_matrix_unit();
    unit.set_tile_columns(16);
    for (const char* type : {"f32", "f64", "bf16", "s32"}) {
      const int index = unit.rates_size();
      unit.add_rates()->set_type(type);
      unit.mutable_rates(index)->set_ops_per_second(kHighRate);
      const Setter set = [index](Machine& machine, double value) {
        machine.mutable_matrix_unit()->mutable_rates(index)->set_ops_per_second(value);
      };
      AddProduct(type, 384, 640, 640, set, kRate);
    }
    AddProduct(
        "f32", 24, 192, 192,
        [](Machine& machine, double value) { machine.mutable_matrix_unit()->set_load_rows(value); },
        kCount);
    AddProduct(
        "f32", 192, 12, 192,
        [](Machine& machine, double value) {
          machine.mutable_matrix_unit()->set_store_terms(value);
        },
        kCount);
  }

  // `bytes` is the larger of a rank's input and output.
  std::string Collective(absl::string_view name, int64_t bytes) const {
    const int64_t whole = bytes / 4, share = whole / host_.ranks;
    std::string operation = StrCat(name, "(x)");
    if (name == "broadcast") operation = "collective-broadcast(x)";
    if (name == "all-reduce" || name == "reduce-scatter") operation += ", to_apply=sum";
    if (name == "all-gather" || name == "reduce-scatter" || name == "all-to-all") {
      operation += ", dimensions={0}";
    }
    if (name == "permute") {
      operation = "collective-permute(x), source_target_pairs={";
      for (int rank = 0; rank < host_.ranks; ++rank) {
        absl::StrAppend(&operation, "{", rank, ",", (rank + 1) % host_.ranks, "}",
                        rank + 1 < host_.ranks ? "," : "}");
      }
    }
    return Substitute("x = f32[$0] parameter(0)\n y = f32[$1] $2",
                      name == "all-gather" ? share : whole,
                      name == "reduce-scatter" ? share : whole, operation);
  }

  void AddNetwork() {
    Network& network = *calibration_.machine.add_networks();
    network.set_name(host_.backend);
    network.set_latency_seconds(0);
    network.set_bytes_per_second(kHighRate);
    AddEntry(
        Collective("permute", 4),
        [](Machine& machine, double value) {
          machine.mutable_networks(0)->set_latency_seconds(value);
          machine.mutable_networks(0)->set_message_seconds(value / 2);
        },
        kSeconds);
    for (const char* name :
         {"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast", "permute"}) {
      for (int64_t size : kCollectiveBytes) AddMeasuredRate(name, RoundUp(size, 4 * host_.ranks));
    }
  }

  // A time that the latency explains would give an endless rate, which cannot be interpolated.
  void AddMeasuredRate(const char* name, int64_t bytes) {
    const int index = calibration_.machine.networks(0).measured_rates_size();
    Network::MeasuredRate& rate = *calibration_.machine.mutable_networks(0)->add_measured_rates();
    rate.set_collective(name);
    rate.set_bytes(bytes);
    rate.set_bytes_per_second(kHighRate);
    const Setter set = [index, bytes](Machine& machine, double value) {
      Network& network = *machine.mutable_networks(0);
      value = std::min(value, bytes / network.latency_seconds());
      network.mutable_measured_rates(index)->set_bytes_per_second(value);
      network.set_bytes_per_second(value);  // The last, a large permute, stands for sends.
    };
    AddEntry(Collective(name, bytes), set, kRate);
  }

  const Host& host_;
  Calibration calibration_;
};

}  // namespace

Calibration PlanCalibration(const Host& host) { return Planner(host).Plan(); }

}  // namespace xla_like::simulator
