#include "xla_like/core/schedules/selection.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_join.h"
#include "xla_like/core/schedules/algorithms.h"
#include "xla_like/core/status.h"

namespace xla_like::schedules {
namespace {

using Form = Preference::Form;

// Counts that agree in this many leading bits get one plan.
constexpr int kSignificantBits = 3;

std::map<std::string, Preference> NamedPreferences() {
  std::map<std::string, Preference> named = {{"hierarchy", {Form::kHierarchy}},
                                             {"shards", {Form::kShards}},
                                             {"leaders", {Form::kLeaders}},
                                             {"mesh", {Form::kMesh}},
                                             {"torus", {Form::kTorus}}};
  for (const Algorithm* algorithm : kAlgorithms) {
    named[std::string(algorithm->name)] = {Form::kFlat, algorithm};
  }
  return named;
}

bool KeepsRankOrder(const Preference& preference) {
  return preference.form == Form::kFlat && preference.algorithm->keeps_order;
}

std::string ListAlgorithms(bool rank_order_only) {
  std::vector<std::string> names;
  for (const auto& [name, preference] : NamedPreferences()) {
    if (KeepsRankOrder(preference) || !rank_order_only) names.push_back(name);
  }
  return absl::StrJoin(names, ", ");
}

bool Nests(Form form) {
  return form == Form::kHierarchy || form == Form::kShards || form == Form::kLeaders;
}

// "NAME", or "NESTING:NAME".
std::optional<Preference> ParsePreference(absl::string_view text) {
  const std::map<std::string, Preference> named = NamedPreferences();
  const size_t colon = text.find(':');
  const auto whole = named.find(std::string(text.substr(0, colon)));
  if (whole == named.end()) return std::nullopt;
  if (colon == absl::string_view::npos) return whole->second;
  const auto outermost = named.find(std::string(text.substr(colon + 1)));
  if (!Nests(whole->second.form) || outermost == named.end() ||
      outermost->second.form != Form::kFlat) {
    return std::nullopt;
  }
  return Preference{whole->second.form, outermost->second.algorithm};
}

int64_t SizeClass(int64_t count) {
  const int dropped = std::max<int>(0, std::bit_width<uint64_t>(count) - kSignificantBits);
  return count >> dropped << dropped;
}

}  // namespace

std::vector<std::string> AlgorithmNames(OperationKind kind) {
  const Pattern pattern = PatternsOf(kind, Nesting::kShards, true).out.value_or(Pattern::kPairs);
  std::vector<std::string> names;
  for (const auto& [name, preference] : NamedPreferences()) {
    if (preference.form == Form::kShards && IsRooted(kind)) continue;
    const bool flat = preference.form == Form::kFlat;
    if (flat ? preference.algorithm->supports(pattern) : pattern < Pattern::kAllToAll) {
      names.push_back(name);
    }
  }
  return names;
}

absl::StatusOr<AlgorithmSelector> AlgorithmSelector::Create(absl::string_view algorithm,
                                                            bool reproducible) {
  if (algorithm.empty()) return AlgorithmSelector("by size", {}, reproducible);
  const std::optional<Preference> preference = ParsePreference(algorithm);
  if (!preference.has_value()) {
    return InvalidArgument("unknown algorithm \"", algorithm,
                           "\"; the algorithms are: ", ListAlgorithms(false));
  }
  if (reproducible && !KeepsRankOrder(*preference)) {
    return InvalidArgument("the algorithm \"", algorithm,
                           "\" does not reduce in rank order, so it ",
                           "cannot be reproducible; these can: ", ListAlgorithms(true));
  }
  return AlgorithmSelector(algorithm, *preference, reproducible);
}

AlgorithmSelector AlgorithmSelector::On(const Topology& topology) const {
  AlgorithmSelector selector(name_, preference_, reproducible_);
  selector.nominal_ = topology;
  return selector;
}

AlgorithmSelector AlgorithmSelector::On(const Topology& nominal, const Topology& measured) const {
  AlgorithmSelector selector = On(nominal);
  selector.measured_ = measured;
  return selector;
}

const Plan& AlgorithmSelector::Select(const Problem& problem, const Payload& payload) const {
  const Key key = {SizeClass(problem.count), problem.kind,  payload.element_bytes,
                   payload.partial_bytes,    payload.exact, problem.frame_elements,
                   problem.num_ranks};
  if (const auto found = chosen_.find(key); found != chosen_.end()) return found->second;
  const Problem typical = {.kind = problem.kind,
                           .num_ranks = problem.num_ranks,
                           .count = SizeClass(problem.count),
                           .frame_elements = problem.frame_elements};
  return chosen_.emplace(key, Choose(typical, payload)).first->second;
}

Plan AlgorithmSelector::Choose(const Problem& problem, const Payload& payload) const {
  const Topology nominal =
      nominal_.value_or(Topology::Grid({{.size = problem.num_ranks, .link = kNetworkLink}}));
  const auto find = [&](const Topology& topology, Order order) {
    std::optional<Plan> plan = FindPlan(topology, problem, payload, preference_, order);
    if (!plan.has_value()) plan = FindPlan(topology, problem, payload, {}, order);
    // Nesting needs room in a frame for every rank's share. This does not.
    return plan.value_or(Plan::Flat(kDirect, topology));
  };
  const bool order_matters = Reduces(problem.kind) && !payload.exact;
  if (reproducible_ && order_matters) return find(measured_.value_or(nominal), Order::kRanks);
  if (!measured_.has_value() || !order_matters) {
    return find(measured_.value_or(nominal), Order::kNone);
  }
  // All the plans that fold each group in order give the same bits. No others do.
  Plan plan = find(nominal, Order::kSmallGroups);
  const bool in_order = std::ranges::all_of(plan.algorithms, &Algorithm::keeps_order);
  return in_order ? find(*measured_, Order::kAllGroups) : plan;
}

std::string AlgorithmSelector::ToString() const {
  return absl::StrCat("algorithm ", name_, reproducible_ ? ", reproducible" : "");
}

}  // namespace xla_like::schedules
