// Values that overwrite one another in place form a chain, which is one block of memory. A chain
// that ends in a result lives in that result's memory; the others are packed into the temporaries,
// or into a result's memory before its chain begins.

#include "xla_like/runtime/buffer_assignment.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "xla_like/runtime/arena_packing.h"

namespace xla_like::runtime {
namespace {

// Reusing the operand of a pending collective makes the new owner wait for it. A larger operand is
// kept from reuse only while that does not raise the peak, and for at most kMaxHeldSteps.
constexpr int64_t kAlwaysHeldBytes = 4096;
constexpr int32_t kMaxHeldSteps = 256;

// The least memory that is worth one more copy of a donated result.
constexpr int64_t kBytesWorthACopy = 32 << 20;

// Appends a step that moves `result` to a new value.
void CopyAtEnd(Routine& routine, Routine::Result& result) {
  const auto copy = static_cast<ValueId>(routine.values.size());
  routine.values.push_back(Value(routine.values[result.value]));
  routine.steps.push_back(MakeCopyStep(routine, *routine.computation->root(), result.value, copy));
  result.value = copy;
}

// Times are step numbers.
struct Life {
  int32_t written = kNone;
  int32_t last_reader = kNone;
  int32_t end_of_others = kNone;  // The last step during which an earlier reader uses it.
  int32_t end = kNone;            // The last step during which anything uses it.
  int32_t least_end = kNone;      // The same, if collectives were waited for where they start.
  ValueId overwrites = kNone;     // The previous value of its chain.
  bool overwritten = false;
  bool is_result = false;
};

class Assigner {
 public:
  Assigner(Routine& routine, bool reuse) : routine_(routine), reuse_(reuse) {}

  void Run(Sharing sharing) {
    FindWhereStepsAreNeeded();
    MeasureLives();
    if (sharing == Sharing::kRequired && CopyUnsafeResults()) MeasureLives();
    if (reuse_) FormChains();
    for (int32_t index = 0; index < routine_.results.size(); ++index) PlaceResult(index, sharing);
    PlaceTemporaries();
  }

 private:
  int32_t num_steps() const { return static_cast<int32_t>(routine_.steps.size()); }
  Value& value(ValueId id) { return routine_.values[id]; }
  bool IsTemporary(ValueId id) { return value(id).location.space == Space::kTemporary; }

  void FindWhereStepsAreNeeded() {
    std::vector<int32_t> first_reader(routine_.values.size(), num_steps());
    for (int32_t time = num_steps() - 1; time >= 0; --time) {
      Step& step = routine_.steps[time];
      if (step.asynchronous() && step.needed_at == kNone) {
        step.needed_at = num_steps();
        for (ValueId id : step.writes) step.needed_at = std::min(step.needed_at, first_reader[id]);
      }
      for (ValueId id : step.reads) first_reader[id] = time;
    }
  }

  void MeasureLives() {
    lives_.assign(routine_.values.size(), {});
    for (int32_t time = 0; time < num_steps(); ++time) {
      const Step& step = routine_.steps[time];
      const int32_t end = std::max(time, step.needed_at - 1);
      for (ValueId id : step.reads) {
        Life& life = lives_[id];
        if (life.last_reader == time) continue;
        life.last_reader = time;
        life.end_of_others = life.end;
        life.end = std::max(life.end, end);
        life.least_end = std::max(life.least_end, routine_.keeps_waits_in_place ? end : time);
      }
      for (const ValueIds* written : {&step.writes, &step.scratch}) {
        for (ValueId id : *written) lives_[id] = {.written = time, .end = end, .least_end = end};
      }
    }
    for (const Routine::Result& result : routine_.results) {
      if (result.value != kNone) lives_[result.value].is_result = true;
    }
  }

  // Whether the step that writes `to` is the last to use `from`, and allows them one buffer.
  bool MayOverwrite(ValueId from, ValueId to) const {
    const int32_t time = lives_[to].written;
    if (lives_[from].last_reader != time || lives_[from].end_of_others >= time) return false;
    const auto& allowed = routine_.steps[time].overwrites;
    return std::binary_search(allowed.begin(), allowed.end(), Step::Overwrite{from, to});
  }

  // Whether `id` is a result that only copies `parameter`. In one buffer, no byte then changes.
  bool PassesThrough(ValueId parameter, ValueId id) const {
    const Step& step = routine_.steps[lives_[id].written];
    const auto* copy = std::get_if<CopyAction>(&step.action);
    return lives_[id].is_result && copy != nullptr && copy->moves.size() == 1 &&
           step.overwrites == std::vector<Step::Overwrite>{{parameter, id}};
  }

  bool MayShare(ValueId parameter, ValueId id) const {
    return lives_[parameter].end < lives_[id].written || MayOverwrite(parameter, id) ||
           PassesThrough(parameter, id);
  }

  // A copy at the very end comes after every read of a parameter.
  bool CopyUnsafeResults() {
    const int32_t steps_before = num_steps();
    for (Routine::Result& result : routine_.results) {
      if (result.value == kNone || result.shares == kNone) continue;
      if (MayShare(routine_.parameters[result.shares].value, result.value)) continue;
      CopyAtEnd(routine_, result);
    }
    return num_steps() > steps_before;
  }

  void FormChains() {
    for (const Step& step : routine_.steps) {
      for (const auto [from, to] : step.overwrites) {
        if (IsTemporary(from) && !lives_[from].is_result && !lives_[from].overwritten &&
            lives_[to].overwrites == kNone && MayOverwrite(from, to)) {
          lives_[from].overwritten = true;
          lives_[to].overwrites = from;
        }
      }
    }
  }

  ValueId HeadOfChain(ValueId id) const {
    while (lives_[id].overwrites != kNone) id = lives_[id].overwrites;
    return id;
  }

  // The parameter that `head` is an update of, if any.
  int32_t ClaimUpdatedParameter(ValueId head) {
    const auto& allowed = routine_.steps[lives_[head].written].overwrites;
    auto pair = std::lower_bound(allowed.begin(), allowed.end(), Step::Overwrite{0, head});
    for (; pair != allowed.end() && pair->to == head; ++pair) {
      const Location& location = value(pair->from).location;
      if (location.space == Space::kParameter && !lives_[pair->from].overwritten &&
          MayOverwrite(pair->from, head)) {
        lives_[pair->from].overwritten = true;
        return location.index;
      }
    }
    return kNone;
  }

  // Splits off the part of a chain that is written while `parameter` is still needed.
  void TrimChain(ValueId last, ValueId parameter) {
    ValueId head = last;
    while (lives_[head].overwrites != kNone && MayShare(parameter, lives_[head].overwrites)) {
      head = lives_[head].overwrites;
    }
    if (const ValueId rest = std::exchange(lives_[head].overwrites, kNone); rest != kNone) {
      lives_[rest].overwritten = false;
    }
  }

  void PlaceResult(int32_t index, Sharing sharing) {
    Routine::Result& result = routine_.results[index];
    TimedBlock& vacancy = vacancies_.emplace_back();
    if (result.value == kNone) return;
    if (!reuse_ && sharing != Sharing::kRequired) {
      result.shares = kNone;
    } else if (sharing == Sharing::kDiscovered) {
      result.shares = ClaimUpdatedParameter(HeadOfChain(result.value));
    }
    if (result.shares != kNone) {
      const ValueId parameter = routine_.parameters[result.shares].value;
      if (MayShare(parameter, result.value)) {
        TrimChain(result.value, parameter);
        vacancy.first = lives_[parameter].end + 1;
        // A real result that takes a complex argument's memory can hold complex temporaries.
        int64_t& alignment = value(result.value).alignment;
        if (sharing == Sharing::kRequired)
          alignment = std::max(alignment, value(parameter).alignment);
      } else {
        result.shares = kNone;
      }
    }
    vacancy.bytes = reuse_ ? value(result.value).bytes : 0;
    vacancy.alignment = value(result.value).alignment;
    vacancy.last = lives_[HeadOfChain(result.value)].written - 1;
    PlaceChain(result.value, {Space::kResult, index});
  }

  void PlaceChain(ValueId last, Location location) {
    for (ValueId id = last; id != kNone; id = lives_[id].overwrites) value(id).location = location;
  }

  // Lengthens blocks to their values' full lives, where that is cheap.
  void HoldOperands(const std::vector<ValueId>& chains, std::vector<TimedBlock>& blocks) const {
    std::vector<int64_t> live(num_steps() + 1);
    for (const TimedBlock& block : blocks) {
      live[block.first] += block.bytes;
      live[block.last + 1] -= block.bytes;
    }
    for (int32_t time = 1; time < live.size(); ++time) live[time] += live[time - 1];
    const int64_t peak = *std::max_element(live.begin(), live.end());
    for (size_t i = 0; i < blocks.size(); ++i) {
      TimedBlock& block = blocks[i];
      const int32_t end = lives_[chains[i]].end;
      if (block.bytes <= kAlwaysHeldBytes) block.last = end;
      const int32_t limit = std::min(end, block.last + kMaxHeldSteps);
      while (block.last < limit && live[block.last + 1] + block.bytes <= peak) {
        live[++block.last] += block.bytes;
      }
    }
  }

  void PlaceTemporaries() {
    std::vector<ValueId> chains;  // The last value of each.
    std::vector<TimedBlock> blocks;
    for (ValueId id = 0; id < lives_.size(); ++id) {
      if (!IsTemporary(id) || lives_[id].overwritten || lives_[id].written == kNone) continue;
      chains.push_back(id);
      blocks.push_back({value(id).bytes, value(id).alignment, lives_[HeadOfChain(id)].written,
                        lives_[id].least_end});
    }
    HoldOperands(chains, blocks);
    if (!reuse_) {
      for (TimedBlock& block : blocks) block.last = num_steps();
    }
    const Packing packing = PackArena(blocks, vacancies_);
    routine_.temporary_bytes = packing.arena_bytes;
    for (size_t i = 0; i < chains.size(); ++i) {
      const auto [vacancy, offset] = packing.places[i];
      PlaceChain(chains[i], vacancy == Packing::kArena ? Location{Space::kTemporary, 0, offset}
                                                       : Location{Space::kResult, vacancy, offset});
    }
  }

  Routine& routine_;
  const bool reuse_;
  std::vector<Life> lives_;            // By value.
  std::vector<TimedBlock> vacancies_;  // By result.
};

void ForceCopyOfResult(Routine& routine) {
  CopyAtEnd(routine, routine.results[0]);
  routine.steps.back().overwrites.clear();
}

// Leaves the routine as it was.
int64_t TemporaryBytes(Routine& routine, bool with_copy) {
  const std::vector<Value> values = routine.values;
  const std::vector<Routine::Result> results = routine.results;
  std::vector<int32_t> needed_at;
  needed_at.reserve(routine.steps.size());
  for (const Step& step : routine.steps) needed_at.push_back(step.needed_at);
  if (with_copy) ForceCopyOfResult(routine);
  Assigner(routine, /*reuse=*/true).Run(Sharing::kRequired);
  routine.values = values;
  routine.results = results;
  routine.steps.resize(needed_at.size());
  for (size_t i = 0; i < needed_at.size(); ++i) routine.steps[i].needed_at = needed_at[i];
  return routine.temporary_bytes;
}

// Steps that cannot work in place take turns with a donated array and one temporary. An odd number
// of them needs a second temporary, or else a copy at the end.
bool CopySavesATemporary(Routine& routine) {
  if (routine.results.size() != 1) return false;
  const auto [value, shares] = routine.results[0];
  return value != kNone && shares != kNone && routine.values[value].bytes >= kBytesWorthACopy &&
         TemporaryBytes(routine, true) + kBytesWorthACopy <= TemporaryBytes(routine, false);
}

}  // namespace

void AssignBuffers(Routine& routine, Sharing sharing, bool reuse) {
  if (reuse && sharing == Sharing::kRequired && CopySavesATemporary(routine)) {
    ForceCopyOfResult(routine);
  }
  Assigner(routine, reuse).Run(sharing);
}

Step MakeCopyStep(const Routine& routine, const HloInstruction& origin, ValueId from, ValueId to) {
  const BufferView whole(nullptr, routine.values[to].bytes);
  return {.instruction = &origin,
          .action = CopyAction{{{{from, 0, whole}, {to, 0, whole}}}},
          .reads = {from},
          .writes = {to},
          .overwrites = {{from, to}}};
}

}  // namespace xla_like::runtime
