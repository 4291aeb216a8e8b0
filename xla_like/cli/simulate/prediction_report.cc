#include "xla_like/cli/simulate/prediction_report.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "xla_like/cli/units.h"
#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulate {
namespace {

using simulator::InstructionCost;

constexpr size_t kInstructionsInText = 12;
constexpr size_t kComparedCollectives = 3;

std::string Amount(double value, absl::string_view unit) {
  return value > 0 ? WithUnit(value, unit) : "";
}

Table InstructionTable(const simulator::Prediction& prediction) {
  Table table{"Instructions (operations, bytes and the time alone are of one call)",
              {"Name", "Opcode", ">Calls", ">Time", ">Alone", ">Operations", ">Bytes", ">Re-read",
               ">Prefetched", "Bound by"},
              {},
              kInstructionsInText};
  for (const InstructionCost& row : prediction.instructions) {
    table.rows.push_back(
        {row.name, row.opcode, WithUnit(row.calls, ""), Seconds(row.time.total()),
         Seconds(row.seconds_alone), Amount(row.operations, ""), Amount(row.bytes, "B"),
         Amount(row.reread_bytes, "B"), Amount(row.prefetched_bytes, "B"),
         row.request ? absl::StrCat(row.limit, " (", row.algorithm, ")") : row.limit});
  }
  return table;
}

Json AsJson(const InstructionCost& row) {
  Json::Members members = {{"name", row.name}, {"opcode", row.opcode}, {"calls", row.calls}};
  for (auto& member : simulate::AsJson(row.time)) members.push_back(std::move(member));
  members.insert(members.end(), {{"seconds_alone", row.seconds_alone},
                                 {"operations", row.operations},
                                 {"bytes", row.bytes},
                                 {"reread_bytes", row.reread_bytes},
                                 {"prefetched_bytes", row.prefetched_bytes},
                                 {"bound_by", row.limit}});
  if (row.request) members.emplace_back("algorithm", row.algorithm);
  return Json::Object(members);
}

// Several names may lead to one schedule, which then gets one row, under its own name if it has
// one.
void AddAlternative(const std::string& name, const simulator::CollectiveCost& cost,
                    const std::string& used, Table& table) {
  const std::string schedule = cost.algorithm + (cost.algorithm == used ? " (used)" : "");
  const auto same =
      std::ranges::find(table.rows, schedule, [](const auto& row) { return row.back(); });
  if (same == table.rows.end()) {
    table.rows.push_back({name, Seconds(cost.seconds()), Seconds(cost.latency_seconds),
                          Seconds(cost.bandwidth_seconds), schedule});
  } else if (cost.algorithm.starts_with(name)) {
    same->front() = name;
  }
}

Json AddComparison(const simulator::CollectivePricer& pricer, const InstructionCost& row,
                   const simulator::Request& request, Report& report) {
  Table table{
      absl::StrCat("Algorithms for ", row.name, ": ", row.opcode, " of ", WithUnit(row.bytes, "B"),
                   " among ", row.groups->groups[0].size, " ranks"),
      {"--algorithm", ">Time", ">Latency", ">Bandwidth", "Schedule"}};
  std::vector<Json> entries;
  std::vector<std::string> skipped;
  for (const auto& [name, cost] : pricer.Compare(*row.groups, request)) {
    if (!cost) {
      skipped.push_back(name);
      continue;
    }
    AddAlternative(name, *cost, row.algorithm, table);
    entries.push_back(Json::Object({{"algorithm", name},
                                    {"seconds", cost->seconds()},
                                    {"latency_seconds", cost->latency_seconds},
                                    {"bandwidth_seconds", cost->bandwidth_seconds},
                                    {"schedule", cost->algorithm}}));
  }
  if (!skipped.empty()) {
    table.footnote = "Too long to compare; --algorithm tries one: " + absl::StrJoin(skipped, ", ");
  }
  report.tables.push_back(std::move(table));
  return Json::Object({{"instruction", row.name}, {"algorithms", Json::Array(entries)}});
}

}  // namespace

Json::Members AsJson(const simulator::Split& time) {
  return {{"seconds", time.total()},
          {"compute_seconds", time.compute},
          {"latency_seconds", time.latency},
          {"bandwidth_seconds", time.bandwidth()},
          {"memory_bandwidth_seconds", time.memory},
          {"network_bandwidth_seconds", time.network}};
}

Findings Describe(const std::string& subject, const simulator::Machine& machine,
                  const simulator::Prediction& prediction) {
  const simulator::Split& time = prediction.time;
  const simulator::Topology& topology = prediction.topology;
  Report report{
      absl::StrCat(subject, " on ", machine.name()),
      {{"Time", absl::StrFormat("%.4g seconds (%s)", time.total(), Seconds(time.total()))},
       {"Split",
        absl::StrFormat("compute %s, latency %s, bandwidth %s (memory %s, network %s)",
                        Seconds(time.compute), Seconds(time.latency), Seconds(time.bandwidth()),
                        Seconds(time.memory), Seconds(time.network))},
       {"Bottleneck", prediction.bottleneck},
       {"Topology", topology.description()}},
      time};
  for (const std::string& note : prediction.notes) report.facts.emplace_back("Note", note);
  if (!prediction.instructions.empty()) report.tables.push_back(InstructionTable(prediction));

  std::vector<Json> instructions;
  instructions.reserve(prediction.instructions.size());
  for (const InstructionCost& row : prediction.instructions) instructions.push_back(AsJson(row));
  Json::Members json = AsJson(time);
  json.insert(json.end(),
              {{"bottleneck", prediction.bottleneck},
               {"machine", machine.name()},
               {"topology", topology.text()},
               {"ranks", topology.size()},
               {"simulated_ranks", prediction.simulated_ranks},
               {"notes", Json::Array({prediction.notes.begin(), prediction.notes.end()})},
               {"instructions", Json::Array(instructions)}});
  return {std::move(report), std::move(json)};
}

void AddAlgorithms(const simulator::CollectivePricer& pricer,
                   const simulator::Prediction& prediction, Findings& findings) {
  std::set<std::tuple<const simulator::Groups*, OperationKind, double>> seen;
  std::vector<Json> comparisons;
  for (const InstructionCost& row : prediction.instructions) {
    if (!row.request || row.groups == nullptr || row.seconds_alone == 0 ||
        seen.size() == kComparedCollectives ||
        !seen.emplace(row.groups.get(), row.request->kind, row.bytes).second) {
      continue;
    }
    comparisons.push_back(AddComparison(pricer, row, *row.request, findings.report));
  }
  findings.json.emplace_back("collectives", Json::Array(comparisons));
}

void AddTopologyTable(std::vector<simulator::Prediction> predictions, Findings& findings) {
  std::ranges::sort(predictions, {}, [](const auto& each) {
    return std::pair(each.time.total(), each.topology.text());
  });
  Table table{"Topologies",
              {"--topology", ">Time", ">Compute", ">Latency", ">Bandwidth", "Layout"}};
  std::vector<Json> entries;
  for (const simulator::Prediction& each : predictions) {
    const simulator::Split& time = each.time;
    table.rows.push_back({each.topology.text(), Seconds(time.total()), Seconds(time.compute),
                          Seconds(time.latency), Seconds(time.bandwidth()),
                          each.topology.description()});
    Json::Members members = AsJson(time);
    members.emplace(members.begin(), "topology", each.topology.text());
    entries.push_back(Json::Object(members));
  }
  findings.report.tables.push_back(std::move(table));
  findings.json.emplace_back("topologies", Json::Array(entries));
}

}  // namespace xla_like::simulate
