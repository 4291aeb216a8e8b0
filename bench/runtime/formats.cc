// Times reading and writing large modules in memory, as binary protos and as text.

#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

#include "absl/strings/numbers.h"
#include "xla_like/cli/median.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/builder.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/hlo/proto/module_proto.h"

namespace xla_like {
namespace {

constexpr int kRepeats = 3;
// The text of a larger constant would be over the limit.
constexpr int64_t kMostBytesAsText = 300'000'000;

// Layers of a product, a sum and an activation, each with metadata as JAX gives it.
HloInstruction* Layers(HloBuilder& builder, int64_t instructions) {
  HloInstruction* weights = builder.Parameter(Shape(ElementType::kF32, {64, 64}));
  HloInstruction* x = weights;
  for (int64_t i = 0; i < instructions; ++i) {
    x = i % 4 == 0   ? builder.Dot(x, weights, {.lhs_contracting = {1}, .rhs_contracting = {0}})
        : i % 4 == 1 ? builder.Op(HloOpcode::kAdd, {x, weights})
        : i % 4 == 2 ? builder.Op(HloOpcode::kTanh, {x})
                     : builder.Transpose(x, {1, 0});
    x->set_name(absl::StrCat(x->name(), ".", i));
    x->set_annotations(
        {absl::StrCat("{op_name=\"jit(step)/layer_", i / 4, "\" stack_frame_id=1}")});
  }
  return x;
}

HloInstruction* RandomConstant(HloBuilder& builder, ElementType type, int64_t bytes) {
  Literal literal(Shape(type, {bytes / ByteWidth(type)}));
  std::minstd_rand random;
  for (int64_t i = 0; i < literal.shape().dim(0); ++i) {
    literal.SetDouble(i, static_cast<double>(random()) / 1e4 - 1e5);
  }
  return builder.Constant(std::move(literal));
}

template <typename Work>
absl::StatusOr<double> MedianMilliseconds(const Work& work) {
  std::vector<double> times;
  for (int i = 0; i < kRepeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    const auto result = work();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    XL_RETURN_IF_ERROR(result.status());
    times.push_back(time.count());
  }
  return Median(times);
}

absl::Status TimeFormat(const HloModule& module, bool as_proto) {
  const auto write = [&]() -> absl::StatusOr<std::string> {
    return as_proto ? SerializeModule(module) : PrintModule(module);
  };
  XL_ASSIGN_OR_RETURN(const double writing, MedianMilliseconds(write));
  XL_ASSIGN_OR_RETURN(const std::string content, write());
  XL_ASSIGN_OR_RETURN(const double reading,
                      MedianMilliseconds([&] { return ReadModule(content); }));
  std::printf("%-5s %7.1f MB, read in %7.1f ms, written in %7.1f ms\n", as_proto ? "proto" : "text",
              static_cast<double>(content.size()) / 1e6, reading, writing);
  return absl::OkStatus();
}

absl::Status Time(absl::string_view kind, int64_t size) {
  const std::optional<ElementType> type = ElementTypeFromName(kind);
  if (size < 1 || (!type && kind != "instructions")) {
    return InvalidArgument("usage: formats instructions COUNT | formats ELEMENT_TYPE BYTES");
  }
  HloModule module("large");
  HloBuilder builder(module, "main");
  XL_ASSIGN_OR_RETURN(
      HloComputation * entry,
      builder.Build(type ? RandomConstant(builder, *type, size) : Layers(builder, size)));
  module.set_entry(entry);
  XL_RETURN_IF_ERROR(TimeFormat(module, /*as_proto=*/true));
  return size > kMostBytesAsText ? absl::OkStatus() : TimeFormat(module, /*as_proto=*/false);
}

}  // namespace
}  // namespace xla_like

int main(int argc, char** argv) {
  int64_t size = 0;
  const bool has_size = argc == 3 && absl::SimpleAtoi(argv[2], &size);
  const absl::Status status = xla_like::Time(has_size ? argv[1] : "", size);
  if (!status.ok()) std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  return status.ok() ? 0 : 1;
}
