#include "xla_like/cli/fft/summary.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "xla_like/cli/units.h"

namespace xla_like::fft_command {
namespace {

Json AsJson(DimSpan numbers) {
  return Json::Array(std::vector<Json>(numbers.begin(), numbers.end()));
}

std::string Time(double microseconds) { return Seconds(microseconds / 1e6); }

}  // namespace

void Summary::Add(const Json::Members& members) {
  json_.insert(json_.end(), members.begin(), members.end());
}

void Summary::AddPlan(const FftPlan& plan, const FftTraffic& traffic) {
  const FftGeometry& geometry = plan.geometry;
  const programs::Decomposition& decomposition = plan.decomposition;
  const int64_t moved = traffic.bytes_per_rank * plan.ranks;
  absl::StrAppendFormat(&text_, "%s of %s over %s %s gives %s\n", NameOf(geometry.problem.type),
                        plan.input.whole.ToString(), geometry.axes.size() == 1 ? "axis" : "axes",
                        absl::StrJoin(geometry.axes, ","), plan.output.whole.ToString());
  if (geometry.problem.transposed) {
    absl::StrAppendFormat(&text_, "Order:    the %s has the axes %s\n",
                          geometry.inverse() ? "input" : "output",
                          absl::StrJoin(geometry.spectrum_order, ","));
  }
  absl::StrAppendFormat(&text_, "Plan:     %s on %s: %s\nWhy:      %s\nMoved:    %s in %s\n",
                        NameOf(decomposition.kind), Counted(plan.ranks, "rank"),
                        decomposition.Describe(), plan.reason, BytesText(moved),
                        Counted(traffic.exchanges, "exchange"));
  Dims mesh;
  for (const MeshAxis& axis : decomposition.mesh) mesh.push_back(axis.size);
  Add({{"type", NameOf(geometry.problem.type)},
       {"dtype", ElementTypeName(plan.output.whole.type())},
       {"input_shape", AsJson(plan.input.whole.dims())},
       {"output_shape", AsJson(plan.output.whole.dims())},
       {"axes", AsJson(geometry.axes)},
       {"axis_order", AsJson(geometry.spectrum_order)},
       {"ranks", plan.ranks},
       {"decomposition", NameOf(decomposition.kind)},
       {"mesh", AsJson(mesh)},
       {"plan", decomposition.Describe()},
       {"reason", plan.reason},
       {"exchanges", traffic.exchanges},
       {"bytes_moved", moved},
       {"shard_bytes", plan.input.shard().byte_size()}});
}

void Summary::AddRun(const Work& work, const Measurements& measured, double planning_microseconds,
                     const std::string& backend) {
  absl::StrAppendFormat(
      &text_, "Time:     %s over %s%s", Time(measured.median), backend,
      work.num_repeats > 1 ? absl::StrCat(", the median of ", work.num_repeats) : "");
  if (work.times_steps) {
    absl::StrAppendFormat(&text_, "; on average %s compute, %s exchange", Time(measured.compute),
                          Time(measured.exchange));
    Add({{"compute_us", measured.compute}, {"exchange_us", measured.exchange}});
  }
  absl::StrAppend(&text_, "\nBesides:  ", Time(planning_microseconds), " planning");
  if (work.input != nullptr) {
    absl::StrAppend(&text_, ", ", Time(measured.read), " reading, ", Time(measured.write),
                    " writing");
  }
  absl::StrAppendFormat(&text_, "\nMemory:   peak of %s on a rank, for shards of %s\n",
                        BytesText(measured.peak_bytes),
                        BytesText(work.fft->plan().input.shard().byte_size()));
  Add({{"backend", backend},
       {"num_repeats", work.num_repeats},
       {"median_us", measured.median},
       {"min_us", measured.min},
       {"max_us", measured.max},
       {"planning_us", planning_microseconds},
       {"read_us", measured.read},
       {"write_us", measured.write},
       {"peak_memory_bytes", static_cast<int64_t>(measured.peak_bytes)}});
}

void Summary::AddPrediction(const std::string& text, const Json::Members& json) {
  absl::StrAppend(&text_, "\n", text);
  for (const auto& member : json) {
    if (member.first != "ranks") json_.push_back(member);  // The plan has that.
  }
}

void Summary::AddFiles(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) absl::StrAppend(&text_, "Wrote ", path, "\n");
  Add({{"outputs", Json::Array(std::vector<Json>(paths.begin(), paths.end()))}});
}

}  // namespace xla_like::fft_command
