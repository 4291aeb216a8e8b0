#include "xla_like/cli/simulate/machine_flags.h"

#include "absl/strings/str_join.h"
#include "xla_like/cli/simulate/prediction_plots.h"
#include "xla_like/core/status.h"
#include "xla_like/io/pending_files.h"
#include "xla_like/runtime/profile.h"
#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulate {

void MachineFlags::Declare(Flags& flags) {
  flags.AddText("--machine", "NAME|FILE", machine,
                absl::StrCat("Predict the time on this machine (",
                             absl::StrJoin(simulator::BuiltInMachineNames(), ", "), ")"));
  flags.AddText("--topology", "4x4", options.topology,
                "Its layout, row-major over the devices; default: the most compact");
  flags.AddText("--html", "FILE", html_path, "Write the prediction as a page with plots");
}

absl::StatusOr<Findings> MachineFlags::Predict(const std::string& subject,
                                               const runtime::Plan& plan,
                                               const simulator::Machine& loaded) const {
  simulator::PredictionOptions traced = options;
  traced.keep_timelines = !trace_path.empty();
  XL_ASSIGN_OR_RETURN(const simulator::Prediction prediction,
                      simulator::Predict(plan, loaded, traced));
  XL_ASSIGN_OR_RETURN(const auto pricer,
                      simulator::CollectivePricer::Create(loaded, prediction.topology));
  Findings findings = Describe(subject, loaded, prediction);
  AddAlgorithms(pricer, prediction, findings);
  if (!html_path.empty()) findings.report.plots = PlotsOf(loaded, pricer, prediction);
  if (traced.keep_timelines) {
    XL_ASSIGN_OR_RETURN(const std::string trace, MergeTimelines(prediction.timelines));
    XL_RETURN_IF_ERROR(WriteWholeFile(trace_path, trace));
  }
  return findings;
}

absl::StatusOr<CommandResult> MachineFlags::Publish(const Findings& findings) const {
  std::string text = AsText(findings.report);
  if (!html_path.empty()) XL_RETURN_IF_ERROR(WriteWholeFile(html_path, AsHtml(findings.report)));
  for (const std::string& path : {trace_path, html_path}) {
    if (!path.empty()) absl::StrAppend(&text, "Wrote ", path, "\n");
  }
  return CommandResult{text, Json::Object(findings.json)};
}

absl::Status WriteWholeFile(const std::string& path, absl::string_view text) {
  PendingFiles files;
  XL_ASSIGN_OR_RETURN(const File* file, files.Add(path));
  XL_RETURN_IF_ERROR(file->Write(text));
  return files.Publish();
}

}  // namespace xla_like::simulate
