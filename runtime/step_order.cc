// The other orders that are tried run a step as soon as it frees as much as it takes, and otherwise
// only when an ordered step or a result needs it.

#include "xla_like/runtime/step_order.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace xla_like::runtime {
namespace {

// The passes put work between a collective and its users; a smaller saving does not outweigh that.
constexpr int64_t kMinSavedBytes = 256;

struct Order {
  int64_t peak;
  std::vector<int32_t> steps;
};

// Follows the live bytes as steps are placed one after another.
class Schedule {
 public:
  explicit Schedule(const Routine& routine)
      : routine_(routine), values_(routine.values.size()), steps_(routine.steps.size()) {
    for (ValueId id = 0; id < values_.size(); ++id) {
      const Value& value = routine.values[id];
      if (value.location.space == Space::kTemporary) values_[id].freeable = value.bytes;
    }
    for (const Routine::Result& result : routine.results) {
      if (result.value == kNone) continue;
      values_[result.value].freeable = 0;
      if (result.shares == kNone) continue;
      const ValueId parameter = routine.parameters[result.shares].value;
      values_[parameter].freeable = routine.values[parameter].bytes;
    }
    for (int32_t index = 0; index < steps_.size(); ++index) Link(index);
    for (const ValueState& value : values_) {
      if (value.readers_left == 1) steps_[value.reader_sum].growth -= value.freeable;
    }
  }

  Order AsGiven() && {
    for (int32_t index = 0; index < steps_.size(); ++index) Place(index);
    return {peak_, std::move(order_)};
  }

  // Steps that write only results come at their place among the ordered ones, or after them all.
  Order Frugal(bool results_last) && {
    for (int32_t index = 0; index < steps_.size(); ++index) {
      if (routine_.steps[index].ordered || !(steps_[index].has_users || results_last)) {
        PlaceWithProducers(index);
      }
    }
    for (int32_t index = 0; index < steps_.size(); ++index) {
      if (!steps_[index].has_users) PlaceWithProducers(index);
    }
    return {peak_, std::move(order_)};
  }

 private:
  struct ValueState {
    int64_t freeable = 0;
    int32_t writer = kNone;
    int32_t readers_left = 0;
    int64_t reader_sum = 0;  // Of the readers left, so that the last one is known.
    absl::InlinedVector<int32_t, 2> readers;
  };
  struct StepState {
    ValueIds reads;      // Each once.
    int64_t growth = 0;  // In live bytes, if it were placed now.
    int32_t inputs_missing = 0;
    bool has_users = false;
    bool placed = false;
  };

  void Link(int32_t index) {
    StepState& step = steps_[index];
    for (ValueId id : routine_.steps[index].reads) {
      ValueState& value = values_[id];
      if (!value.readers.empty() && value.readers.back() == index) continue;
      step.reads.push_back(id);
      value.readers.push_back(index);
      ++value.readers_left;
      value.reader_sum += index;
      if (value.writer == kNone) continue;
      ++step.inputs_missing;
      steps_[value.writer].has_users = true;
    }
    for (ValueId id : routine_.steps[index].writes) {
      values_[id].writer = index;
      step.growth += routine_.values[id].bytes;
    }
  }

  void PlaceWithProducers(int32_t goal) {
    for (stack_ = {goal}; !stack_.empty();) {
      const int32_t index = stack_.back();
      if (steps_[index].inputs_missing == 0) {
        stack_.pop_back();
        Place(index);
        PlaceWhatFrees();
        continue;
      }
      const size_t depth = stack_.size();
      for (ValueId id : steps_[index].reads) {
        const int32_t writer = values_[id].writer;
        if (writer != kNone && !steps_[writer].placed) stack_.push_back(writer);
      }
      std::sort(stack_.begin() + depth, stack_.end(), std::greater());
    }
  }

  void PlaceWhatFrees() {
    while (!changed_.empty()) {
      const int32_t index = changed_.back();
      changed_.pop_back();
      const StepState& step = steps_[index];
      if (step.inputs_missing == 0 && step.growth <= 0 && !routine_.steps[index].ordered) {
        Place(index);
      }
    }
  }

  // The most that a step needs beyond what is live before it.
  int64_t Demand(const Step& step) const {
    int64_t bytes = 0;
    for (const ValueIds* ids : {&step.writes, &step.scratch}) {
      for (ValueId id : *ids) bytes += routine_.values[id].bytes;
    }
    Step::Overwrite last = {kNone, kNone};
    for (const Step::Overwrite pair : step.overwrites) {
      const ValueState& from = values_[pair.from];
      if (from.readers_left > 1 || from.freeable == 0) continue;
      if (pair.to == last.to || pair.from == last.from) continue;
      bytes -= from.freeable;
      last = pair;
    }
    return bytes;
  }

  void Place(int32_t index) {
    if (std::exchange(steps_[index].placed, true)) return;
    order_.push_back(index);
    peak_ = std::max(peak_, live_ + Demand(routine_.steps[index]));
    live_ += steps_[index].growth;
    for (ValueId id : steps_[index].reads) {
      ValueState& value = values_[id];
      value.reader_sum -= index;
      if (--value.readers_left != 1) continue;
      steps_[value.reader_sum].growth -= value.freeable;
      changed_.push_back(static_cast<int32_t>(value.reader_sum));
    }
    for (ValueId id : routine_.steps[index].writes) {
      if (values_[id].readers.empty()) live_ -= values_[id].freeable;
      for (int32_t reader : values_[id].readers) {
        if (--steps_[reader].inputs_missing == 0) changed_.push_back(reader);
      }
    }
  }

  const Routine& routine_;
  std::vector<ValueState> values_;
  std::vector<StepState> steps_;
  std::vector<int32_t> order_, stack_, changed_;
  int64_t live_ = 0, peak_ = 0;  // Relative to the start.
};

}  // namespace

void OrderStepsForMemory(Routine& routine) {
  if (routine.keeps_waits_in_place) return;
  Schedule schedule(routine);
  const int64_t given_peak = Schedule(schedule).AsGiven().peak;
  const Order early = Schedule(schedule).Frugal(false);
  const Order late = std::move(schedule).Frugal(true);
  const Order& best = late.peak < early.peak ? late : early;
  if (best.peak + kMinSavedBytes > given_peak) return;
  std::vector<Step> steps;
  steps.reserve(best.steps.size());
  for (int32_t index : best.steps) steps.push_back(std::move(routine.steps[index]));
  routine.steps = std::move(steps);
}

}  // namespace xla_like::runtime
