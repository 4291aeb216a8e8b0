// The passes between a verified module and lowering.
//
// After the required passes:
// - There is no call, fusion, scan, bitcast, copy, domain, or opcode of the class kAsync; no custom
//   call of Shardy's, `Sharding` or `TopK`; no constant of tuple shape; no control edge. Layouts
//   are the default, and start indices are scalars.
// - The entry has per-device shapes.
// - Each computation's order is its schedule, and the order in which every rank issues collectives,
//   sends and receives, also those inside a while or conditional.
// - Every collective is asynchronous, in one form: the plain opcode. It starts at its place in the
//   order, and must have finished only at its first user, or else at the end of its computation.
//   Its operands stay live until then. So a start/done pair in the text becomes a collective where
//   the start was, with no user before the place of the done.
// - send, send-done, recv and recv-done remain as XLA defines them.

#ifndef XLA_LIKE_HLO_PASSES_PIPELINE_H_
#define XLA_LIKE_HLO_PASSES_PIPELINE_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// Computes an instruction of the class kElementwise or kLocal whose operands are all constants.
// After an error the instruction is left as it is.
using ConstantEvaluator = std::function<absl::StatusOr<Literal>(const HloInstruction&)>;

struct PassContext {
  DeviceGrid grid;
  ConstantEvaluator evaluate;  // Without one, arithmetic is not folded.
};

struct HloPass {
  absl::string_view name;
  absl::string_view summary;
  bool required;
  absl::Status (*run)(HloModule& module, const PassContext& context);
};

// In the order in which they run.
absl::Span<const HloPass> AllPasses();

// An embedder's own. The module is verified after it, and the required passes that have run already
// remove again what they rule out.
struct CustomPass {
  std::string name;
  std::function<absl::Status(HloModule& module, const PassContext& context)> run;
  // At most one, the name of a built-in pass. By default it follows the last required pass.
  std::string before, after;
};

struct PipelineOptions {
  bool optimize = true;               // False runs only the required and the custom passes.
  std::vector<std::string> disabled;  // Names of passes that are not required.
  std::string stop_after;             // The name of the last pass to run. Empty runs all.
  bool verify_each_pass = false;
  std::vector<CustomPass> custom;  // Those at one place run in this order.
};

// `module` must have passed VerifyModule for `context.grid`. An unknown name in `options` is an
// error that lists the known ones.
absl::Status RunPasses(HloModule& module, const PassContext& context,
                       const PipelineOptions& options = {});

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_PASSES_PIPELINE_H_
