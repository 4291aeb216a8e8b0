// A pass that turns each `sqrt` into a custom call, and that call: a root of any degree.
//   bazel run //examples:extensions

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>

#include "absl/strings/numbers.h"
#include "xla_like/client.h"

namespace xla_like {
namespace {

constexpr char kModule[] = R"(
ENTRY main {
  x = f32[2] parameter(0)
  cube_root = f32[2] custom-call(x), custom_call_target="root", backend_config="3"
  ROOT sixth_root = f32[2] sqrt(cube_root)
})";

absl::StatusOr<CustomCallFunction> PrepareRoot(const CustomCallSite& site) {
  double degree = 0;
  if (!absl::SimpleAtod(site.backend_config, &degree) || site.operands.size() != 1 ||
      site.operands[0].type() != ElementType::kF32 || site.results != site.operands) {
    return absl::InvalidArgumentError("expected a degree, and one f32 array in and out");
  }
  return [degree](const CustomCallFrame& call) {
    const std::span<const float> x = call.operand<float>(0);
    if (std::ranges::any_of(x, [](float value) { return value < 0; })) {
      return absl::OutOfRangeError("a negative number has no root");
    }
    std::ranges::transform(x, call.result<float>(0).begin(),
                           [&](float value) { return std::pow(value, 1 / degree); });
    return absl::OkStatus();
  };
}

absl::Status ReplaceSquareRoots(HloModule& module, const PassContext& /*context*/) {
  for (HloInstruction* instruction : module.entry()->instructions()) {
    if (instruction->opcode() != HloOpcode::kSqrt) continue;
    instruction->Reset({.opcode = HloOpcode::kCustomCall,
                        .shape = instruction->shape(),
                        .operands = {instruction->operand(0)},
                        .attributes = CustomCall{.target = "root"}});
    instruction->set_annotations({.backend_config = "2"});
  }
  return absl::OkStatus();
}

absl::Status Run() {
  CompileOptions options;
  options.custom_calls["root"] = {.prepare = PrepareRoot};
  options.passes.custom.push_back(
      {.name = "roots", .run = ReplaceSquareRoots, .after = "simplify"});

  XL_ASSIGN_OR_RETURN(const auto client, Client::Create());
  XL_ASSIGN_OR_RETURN(const Executable executable, client->Compile(kModule, options));
  XL_ASSIGN_OR_RETURN(LoadedExecutable loaded, client->Load(executable));
  std::cout << executable.ThunksText();

  std::array<float, 2> input = {64, 729}, output = {};
  const BufferView arguments[] = {BufferView::Of(input)}, results[] = {BufferView::Of(output)};
  XL_RETURN_IF_ERROR(loaded.devices()[0].Execute(arguments, results));
  std::cout << "the sixth roots are " << output[0] << " and " << output[1] << '\n';

  input[0] = -1;
  const absl::Status refusal = loaded.devices()[0].Execute(arguments, results);
  std::cout << refusal.message() << '\n';
  const bool is_right = output == std::array<float, 2>{2, 3} && absl::IsOutOfRange(refusal);
  return is_right ? absl::OkStatus() : absl::InternalError("wrong result");
}

}  // namespace
}  // namespace xla_like

int main() {
  const absl::Status status = xla_like::Run();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
