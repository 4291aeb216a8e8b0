#include "xla_like/cli/simulate/prediction_plots.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_cat.h"
#include "xla_like/cli/units.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulate {
namespace {

using simulator::CollectivePricer;
using simulator::Groups;
using simulator::InstructionCost;
using simulator::Machine;
using simulator::Memory;
using simulator::Request;

constexpr size_t kMaxDots = 500;
constexpr size_t kMaxAlgorithms = 5;
constexpr size_t kMaxRoofs = 7;

void AddRoofs(const Machine& machine, double least, double most, Plot& plot) {
  std::vector<std::pair<std::string, double>> units;
  for (const simulator::MatrixUnit::Rate& rate : machine.matrix_unit().rates()) {
    if (units.size() < 2) units.emplace_back("matrix unit, " + rate.type(), rate.ops_per_second());
  }
  units.emplace_back("vector unit", machine.vector_unit().ops_per_second());
  const double peak = std::ranges::max(units, {}, &std::pair<std::string, double>::second).second;
  double fastest = 0;
  for (const Memory& memory : machine.memories()) {
    if (memory.kind() == Memory::HOST) continue;
    const double rate = memory.bytes_per_second();
    least = std::min(least, peak / rate / 10);
    most = std::max(most, peak / rate * 3);
    fastest = std::max(fastest, rate);
  }
  least = std::pow(10, std::floor(std::log10(least)));
  most = std::pow(10, std::ceil(std::log10(most)));
  for (const auto& [name, rate] : units) {
    plot.series.push_back({name, {{std::max(least, rate / fastest), rate}, {most, rate}}});
  }
  for (const Memory& memory : machine.memories()) {
    if (memory.kind() == Memory::HOST || plot.series.size() > kMaxRoofs) continue;
    const double rate = memory.bytes_per_second();
    plot.series.push_back({memory.name(), {{least, least * rate}, {peak / rate, peak}}});
  }
}

Plot Roofline(const Machine& machine, const simulator::Prediction& prediction) {
  Plot plot{
      "Roofline",
      "Each point is a kernel. Padding, costly functions and start-up keep it under its roof.",
      {"Operations for each byte", ""},
      {"Operations a second", ""},
      {{.name = "kernels", .joined = false}}};
  double least = 1, most = 1;
  for (const InstructionCost& row : prediction.instructions) {
    std::vector<Plot::Point>& dots = plot.series[0].points;
    if (row.operations == 0 || dots.size() == kMaxDots) continue;
    dots.push_back({row.operations / row.bytes, row.operations / row.seconds_alone, row.name});
    least = std::min(least, dots.back().x);
    most = std::max(most, dots.back().x);
  }
  AddRoofs(machine, least, most, plot);
  return plot;
}

// The fastest ones, without those that are another under a second name.
std::vector<std::string> AlgorithmsToPlot(const CollectivePricer& pricer, const Groups& groups,
                                          const Request& request) {
  std::vector<std::string> names = {""};
  std::set<std::string> schedules;
  for (const auto& [name, cost] : pricer.Compare(groups, request)) {
    // Left to itself the runtime nests, so this is its choice once more.
    if (name == "hierarchy") continue;
    if (cost && names.size() <= kMaxAlgorithms && schedules.insert(cost->algorithm).second) {
      names.push_back(name);
    }
  }
  return names;
}

void AddPoints(const CollectivePricer& pricer, const std::vector<std::string>& names,
               const Groups& groups, const Request& request, double x, Plot& plot) {
  plot.series.resize(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    plot.series[i].name = names[i].empty() ? "the runtime's choice (dashed)" : names[i];
    if (const auto cost = pricer.Try(names[i], groups, request)) {
      plot.series[i].points.push_back({x, cost->seconds(), cost->algorithm});
    }
  }
}

// Of that many bytes in the larger of a rank's input and output.
Request Resized(Request request, double bytes, int group_size) {
  request.count = 1;
  request.count = std::max(1.0, bytes / request.Bytes(group_size));
  return request;
}

Plot BySize(const CollectivePricer& pricer, const std::vector<std::string>& names,
            const Groups& groups, const Request& request) {
  const int size = groups.groups[0].size;
  Plot plot{absl::StrCat("Scaling with size: ", OperationKindName(request.kind)),
            absl::StrCat("Among ", size, " ranks of this topology. Lines may coincide."),
            {"The larger of a rank's input and output", "B"},
            {"Time", "s"}};
  for (int power = 3; power <= 10; ++power) {
    const Request resized = Resized(request, std::pow(10, power), size);
    if (resized.count > 1) AddPoints(pricer, names, groups, resized, resized.Bytes(size), plot);
  }
  return plot;
}

Plot ByRanks(const Machine& machine, const std::vector<std::string>& names, const Request& request,
             double bytes) {
  Plot plot{absl::StrCat("Scaling with ranks: ", OperationKindName(request.kind)),
            absl::StrCat("Of ", WithUnit(bytes, "B"), ", on the default topology for each number. ",
                         "A line ends where it has too many steps to simulate quickly."),
            {"Ranks", ""},
            {"Time", "s"}};
  for (int ranks = 2; ranks <= kMaxDevices; ranks *= ranks < 1024 ? 2 : 4) {
    const auto topology = simulator::Topology::Create(machine, "", ranks);
    const auto pricer =
        topology.ok() ? CollectivePricer::Create(machine, *topology) : topology.status();
    if (!pricer.ok()) break;
    AddPoints(*pricer, names, Groups::Everyone(*topology), Resized(request, bytes, ranks), ranks,
              plot);
  }
  return plot;
}

}  // namespace

std::vector<Plot> PlotsOf(const Machine& machine, const CollectivePricer& pricer,
                          const simulator::Prediction& prediction) {
  const auto dearest =
      std::ranges::find_if(prediction.instructions, [](const InstructionCost& row) {
        return row.groups != nullptr && row.bytes > 0 && row.seconds_alone > 0;
      });
  // Without a collective of its own, the module is shown what an all-reduce would cost.
  const bool has_one = dearest != prediction.instructions.end();
  const Groups groups = has_one ? *dearest->groups : Groups::Everyone(pricer.topology());
  const Request request = (has_one ? dearest->request : std::nullopt)
                              .value_or(Request{OperationKind::kAllReduce, 250'000, 4});
  const std::vector<std::string> names = AlgorithmsToPlot(pricer, groups, request);
  return {Roofline(machine, prediction), BySize(pricer, names, groups, request),
          ByRanks(machine, names, request, request.Bytes(groups.groups[0].size))};
}

}  // namespace xla_like::simulate
