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
    XL_ASSIGN_OR_RETURN(findings.trace, MergeTimelines(prediction.timelines));
  }
  return findings;
}

absl::StatusOr<CommandResult> MachineFlags::Publish(const Findings& findings) const {
  std::vector<std::pair<std::string, std::string>> files;
  if (!trace_path.empty()) files.emplace_back(trace_path, findings.trace);
  if (!html_path.empty()) files.emplace_back(html_path, AsHtml(findings.report));
  XL_RETURN_IF_ERROR(WriteWholeFiles(files));
  std::string text = AsText(findings.report);
  for (const auto& file : files) absl::StrAppend(&text, "Wrote ", file.first, "\n");
  return CommandResult{text, Json::Object(findings.json)};
}

absl::Status WriteWholeFiles(const std::vector<std::pair<std::string, std::string>>& texts) {
  PendingFiles files;
  for (const auto& [path, text] : texts) {
    XL_ASSIGN_OR_RETURN(const File* file, files.Add(path));
    XL_RETURN_IF_ERROR(file->Write(text));
  }
  return files.Publish();
}

}  // namespace xla_like::simulate
