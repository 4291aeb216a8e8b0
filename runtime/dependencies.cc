#include "xla_like/runtime/dependencies.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

namespace xla_like::runtime {
namespace {

// Copying a longer list of readers to each piece of a split segment would be quadratic.
constexpr size_t kMaxCopiedReaders = 8;

// The latest accesses to every byte.
class AccessHistory {
 public:
  void Read(int64_t begin, int64_t end, int32_t step, std::vector<int32_t>& conflicts) {
    // A value is written whole, so only a parameter has no segment yet.
    Segment& segment = segments_[begin];
    segment.end = end;
    conflicts.push_back(segment.writer);
    if (segment.readers.empty() || segment.readers.back() != step) segment.readers.push_back(step);
  }

  // `finishes_at_once` allows the step to stand for the readers that it has waited for.
  void Write(int64_t begin, int64_t end, int32_t step, bool finishes_at_once,
             std::vector<int32_t>& conflicts) {
    auto it = segments_.upper_bound(begin);
    if (it != segments_.begin() && std::prev(it)->second.end > begin) --it;
    while (it != segments_.end() && it->first < end) {
      Segment& old = it->second;
      if (old.readers.empty()) conflicts.push_back(old.writer);
      conflicts.insert(conflicts.end(), old.readers.begin(), old.readers.end());
      if (finishes_at_once && old.readers.size() > kMaxCopiedReaders) old.readers = {step};
      if (old.end > end) segments_.emplace(end, old);
      if (it->first < begin) {
        old.end = begin;
        ++it;
      } else {
        it = segments_.erase(it);
      }
    }
    Segment& written = segments_.try_emplace(it, begin)->second;
    written.end = end;
    written.writer = step;
  }

 private:
  struct Segment {
    int64_t end = 0;
    int32_t writer = kNone;
    absl::InlinedVector<int32_t, 4> readers;  // Since the write.
  };
  std::map<int64_t, Segment> segments_;  // By their beginning.
};

// Lays a routine's writable memory out on one line. A parameter lies on the result that shares it.
class AddressLine {
 public:
  explicit AddressLine(const Routine& routine) : parameters_(routine.parameters.size()) {
    int64_t end = routine.temporary_bytes;
    for (const Routine::Result& result : routine.results) {
      results_.push_back(end);
      if (result.value == kNone) continue;
      if (result.shares != kNone) parameters_[result.shares] = end;
      end += routine.values[result.value].bytes;
    }
  }

  // Empty for memory that nothing writes.
  std::optional<int64_t> Of(const Value& value) const {
    const Location& location = value.location;
    if (value.bytes == 0 || location.space == Space::kConstant) return std::nullopt;
    if (location.space == Space::kParameter) return parameters_[location.index];
    return location.offset + (location.space == Space::kResult ? results_[location.index] : 0);
  }

 private:
  std::vector<std::optional<int64_t>> parameters_;
  std::vector<int64_t> results_;
};

StepLists Reverse(const StepLists& lists) {
  const auto count = static_cast<int32_t>(lists.starts.size() - 1);
  StepLists reversed{std::vector<int32_t>(count + 1), std::vector<int32_t>(lists.steps.size())};
  for (int32_t step : lists.steps) ++reversed.starts[step];
  for (int32_t step = 1; step <= count; ++step) reversed.starts[step] += reversed.starts[step - 1];
  for (int32_t step = count - 1; step >= 0; --step) {
    for (int32_t other : lists[step]) reversed.steps[--reversed.starts[other]] = step;
  }
  return reversed;
}

}  // namespace

void FindDependencies(Routine& routine) {
  if (std::ranges::none_of(routine.steps, &Step::asynchronous)) return;
  const AddressLine line(routine);
  AccessHistory history;
  std::vector<bool> may_be_held_up;
  std::vector<int32_t> conflicts;
  StepLists& lists = routine.predecessors;
  for (int32_t index = 0; index < routine.steps.size(); ++index) {
    const Step& step = routine.steps[index];
    conflicts.clear();
    for (const ValueIds* ids : {&step.reads, &step.writes, &step.scratch}) {
      for (ValueId id : *ids) {
        const std::optional<int64_t> begin = line.Of(routine.values[id]);
        if (!begin) continue;
        const int64_t end = *begin + routine.values[id].bytes;
        if (ids == &step.reads) {
          history.Read(*begin, end, index, conflicts);
        } else {
          history.Write(*begin, end, index, !step.asynchronous(), conflicts);
        }
      }
    }
    std::erase_if(conflicts, [&](int32_t other) {
      return other == kNone || other == index || !may_be_held_up[other];
    });
    std::sort(conflicts.begin(), conflicts.end());
    lists.steps.insert(lists.steps.end(), conflicts.begin(),
                       std::unique(conflicts.begin(), conflicts.end()));
    lists.starts.push_back(static_cast<int32_t>(lists.steps.size()));
    may_be_held_up.push_back(step.ordered || !conflicts.empty());
  }
  routine.successors = Reverse(lists);
}

}  // namespace xla_like::runtime
