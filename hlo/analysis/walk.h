// Follows a module on all its devices at once, with what is known before it runs.
//
// Where the devices' paths are known, their communication goes into a trace. A loop or branch that
// depends on data is only surveyed: for what it may start, and for whether partners may part ways.

#ifndef XLA_LIKE_HLO_ANALYSIS_WALK_H_
#define XLA_LIKE_HLO_ANALYSIS_WALK_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "xla_like/hlo/analysis/facts.h"
#include "xla_like/hlo/analysis/trace.h"
#include "xla_like/hlo/analysis/transfers.h"

namespace xla_like::analysis {

struct Outline {
  explicit Outline(const HloModule& module);
  bool Communicates(const HloInstruction& instruction) const;

  const HloModule& module;
  std::set<const HloComputation*> communicating;
  int64_t instruction_count = 0;
  // With neither transfers nor communication under control flow, all devices do the same.
  bool can_deadlock = false;
};

// Partners in `instruction` that may go different ways at `fork`.
struct Parting {
  const HloInstruction* instruction;
  const HloInstruction* fork;
  std::pair<int, int> devices;
};

// Stands in for the data, so that the trace goes through what would only be surveyed.
struct Guess {
  int trips;
  int branch;
};

class Walk {
 public:
  Walk(const Outline& outline, Lanes& lanes, std::optional<Guess> guess = std::nullopt);

  const Trace& trace() const { return trace_; }
  const std::vector<Parting>& partings() const { return partings_; }
  // Whether a guess would add to the trace.
  bool needs_guesses() const { return needs_guesses_; }
  // False if some of the program was too long to follow.
  bool complete() const { return complete_; }

 private:
  struct Leaf {
    Fact fact;
    Pending pending = kNone;
  };
  using Leaves = absl::InlinedVector<Leaf, 1>;

  struct Survey {
    // Collectives whose members keep together leave their lanes in step, however often they run.
    bool keeps_in_step() const;

    std::map<std::pair<const Seating*, DeviceSet>, const HloInstruction*> starts;
    std::map<const HloInstruction*, Parting> partings;
  };

  // Where some devices are in the program.
  struct Scope {
    DeviceSet devices;
    Survey* survey = nullptr;  // Null while tracing.
    const Scope* outer = nullptr;
    // What led here from `outer`, and which devices take it alike.
    const HloInstruction* fork = nullptr;
    Agreement agreement = nullptr;
    bool depends_on_data = false;

    Scope Narrowed(const HloInstruction& by, DeviceSet subset) const;
    Scope Surveyed(const HloInstruction& by, Agreement among, Survey& into) const;
  };

  // One run of a computation.
  struct Frame {
    const Scope& scope;
    std::span<const Leaves> arguments;
    std::vector<Leaves> values;  // By instruction id.
    Pending& outstanding;        // What must finish before a branch or a trip ends.
    TokenOrder tokens;

    const Leaves& operator[](const HloInstruction* instruction) const {
      return values[instruction->id()];
    }
  };

  // walk.cc
  Leaves RunToEnd(const HloComputation& computation, std::span<const Leaves> arguments,
                  const Scope& scope);
  Leaves Run(const HloComputation& computation, std::span<const Leaves> arguments,
             const Scope& scope, Pending& outstanding);
  Leaves Visit(const HloInstruction& instruction, Frame& frame);
  Leaves VisitLocal(const HloInstruction& instruction, const Frame& frame);
  Leaves VisitFusion(const HloInstruction& fusion, Frame& frame);
  Leaves VisitCollective(const HloInstruction& collective, Frame& frame);
  Leaves VisitTransfer(const HloInstruction& start, Frame& frame);
  Leaves VisitDone(const HloInstruction& done, const Frame& frame);
  // Returns the event, or kNone in a survey.
  int Start(const HloInstruction& instruction, const Frame& frame);
  void NoteInSurvey(const HloInstruction& instruction, const Scope& scope);
  void Await(const Leaves& leaves, const Scope& scope);
  Leaves Filled(const Shape& shape, const Fact& fact, Pending pending = kNone) const;

  // walk_control.cc
  Leaves VisitConditional(const HloInstruction& conditional, const Frame& frame);
  Leaves FollowBranches(const HloInstruction& conditional, const Frame& frame,
                        const Numbers& selector);
  Leaves SurveyBranches(const HloInstruction& conditional, const Frame& frame, Survey& survey);
  Leaves VisitWhile(const HloInstruction& loop, const Frame& frame);
  Leaves FollowLoop(const HloInstruction& loop, Leaves state, const Scope& scope, int max_trips);
  Leaves SurveyLoop(const HloInstruction& loop, Leaves state, const Scope& scope, Survey& survey);
  DeviceSet Subset(DeviceSet devices, const Numbers& numbers,
                   const std::function<bool(int64_t)>& include);
  Leaves Blend(DeviceSet devices, Leaves inside, const Leaves& outside);
  void StepOver(const Survey& survey, bool depends_on_data);

  const Outline& outline_;
  Lanes& lanes_;
  const std::optional<Guess> guess_;
  Facts facts_;
  Trace trace_;
  const int64_t budget_;
  int64_t work_ = 0;
  std::vector<Parting> partings_;
  bool needs_guesses_ = false;
  bool complete_ = true;
};

}  // namespace xla_like::analysis

#endif  // XLA_LIKE_HLO_ANALYSIS_WALK_H_
