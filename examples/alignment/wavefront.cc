// For each score s and each diagonal k = text position - pattern position, a front holds the
// furthest text position that an alignment of that score reaches:
//
//   I[s, k] = max(M[s - open - extend, k - 1], I[s - extend, k - 1]) + 1
//   D[s, k] = max(M[s - open - extend, k + 1], D[s - extend, k + 1])
//   M[s, k] = max(M[s - mismatch, k] + 1, I[s, k], D[s, k]), and on along all matching letters
//
// Each rank has a run of diagonals. The runs snake through the grid, so that the next one is always
// on a neighbour.

#include "xla_like/examples/alignment/wavefront.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "xla_like/core/alignment.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/builder.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/loaded_executable.h"

namespace xla_like::alignment {
namespace {

using enum HloOpcode;
using enum ComparisonDirection;
using Value = HloInstruction*;

constexpr ElementType kInt = ElementType::kS32;
constexpr int64_t kMaxLength = 1 << 28;
constexpr int kMaxPenalty = 1000;
// Letters compared in one go.
constexpr int64_t kWindow = 16;
// Positions count from 1, and 0 is a diagonal that no alignment of the score ends on. That is also
// what a collective-permute gives a rank without a neighbour.
constexpr int kUnreached = 0;

// What both loops carry first, unchanged.
enum Fixed { kPattern, kText, kDiagonals, kNumFixed };
// The rest of the outer loop's state. The fronts of the last few scores follow, the latest first.
enum Search { kScore = kNumFixed, kFinished, kFronts };
// The rest of the inner loop's.
enum Extension { kFront = kNumFixed, kMayGoOn };

struct Problem {
  int64_t pattern_length, text_length;
  int score_step;                       // Scores that are no multiple of it cannot occur.
  int mismatch, gap_start, gap_extend;  // In such steps.
  Grid grid;

  int ranks() const { return grid.rows * grid.columns; }
  int64_t width() const { return CeilDiv(pattern_length + text_length + 1, ranks()); }
  // This is its own inverse.
  int RankOfRun(int run) const {
    const int row = run / grid.columns, column = run % grid.columns;
    return row * grid.columns + (row % 2 == 0 ? column : grid.columns - 1 - column);
  }
};

// Writes one computation.
class Writer {
 public:
  Writer(HloModule& module, const char* name, const Problem& problem)
      : module_(module), problem_(problem), b_(module, name, {.replicas = problem.ranks()}) {}

  absl::StatusOr<HloComputation*> Main() {
    Instructions state = {Letters(problem_.pattern_length, -1), Letters(problem_.text_length, -2),
                          OwnDiagonals()};
    XL_ASSIGN_OR_RETURN(const Value matches,
                        Extend(state, b_.Convert(Test(kEq, state[kDiagonals], 0), kInt)));
    state.insert(state.end(), {Like(Shape::Scalar(kInt), 0), Finished(state, matches), matches});
    state.resize(kFronts + match_history() + 2 * problem_.gap_extend,
                 Like(matches->shape(), kUnreached));
    XL_ASSIGN_OR_RETURN(const Value end, Loop(state, kFinished, kEq, "search", &Writer::NextScore));
    return b_.Build(b_.GetTupleElement(end, kScore));
  }

 private:
  using Body = absl::StatusOr<Instructions> (Writer::*)(Instructions state);

  int match_history() const { return std::max(problem_.mismatch, problem_.gap_start); }

  absl::StatusOr<Instructions> NextScore(Instructions state) {
    const auto matches = std::span(state).subspan(kFronts, match_history());
    const auto insertions = std::span(state).subspan(kFronts + matches.size(), problem_.gap_extend);
    const auto deletions = std::span(state).last(problem_.gap_extend);
    const Value opened = matches[problem_.gap_start - 1];
    const Value inserted = Valid(state, Advanced(Shifted(Max(opened, insertions.back()), 1)));
    const Value deleted = Valid(state, Shifted(Max(opened, deletions.back()), -1));
    const Value replaced = Valid(state, Advanced(matches[problem_.mismatch - 1]));
    XL_ASSIGN_OR_RETURN(const Value matched, Extend(state, Max(replaced, Max(inserted, deleted))));
    for (const auto& [history, latest] :
         {std::pair(matches, matched), {insertions, inserted}, {deletions, deleted}}) {
      std::shift_right(history.begin(), history.end(), 1);
      history.front() = latest;
    }
    state[kScore] = With(kAdd, state[kScore], problem_.score_step);
    state[kFinished] = Finished(state, matched);
    return state;
  }

  // Moves a front to the next diagonal, or with -1 to the one before. One value changes ranks.
  Value Shifted(Value front, int direction) {
    const int64_t width = problem_.width(), cut = direction > 0 ? width - 1 : 1;
    Collective neighbours;
    for (int run = 0; run + 1 < problem_.ranks(); ++run) {
      const int lower = problem_.RankOfRun(run), upper = problem_.RankOfRun(run + 1);
      neighbours.source_target_pairs.push_back(direction > 0 ? std::pair(lower, upper)
                                                             : std::pair(upper, lower));
    }
    Value head = b_.Slice(front, {0}, {cut}), tail = b_.Slice(front, {cut}, {width});
    Value& edge = direction > 0 ? tail : head;
    edge = b_.Op({.opcode = kCollectivePermute, .operands = {edge}, .attributes = neighbours});
    return b_.Concatenate({tail, head}, 0);
  }

  // 1 on all ranks if one has reached the ends of both sequences, and otherwise 0.
  Value Finished(const Instructions& state, Value front) {
    const Value last_diagonal =
        Test(kEq, state[kDiagonals], problem_.text_length - problem_.pattern_length);
    const Value here = Any(b_.Op(kAnd, {last_diagonal, Test(kGt, front, problem_.text_length)}));
    IdLists columns(problem_.grid.columns), rows(problem_.grid.rows);
    for (int rank = 0; rank < problem_.ranks(); ++rank) {
      columns[rank % columns.size()].push_back(rank);
      rows[rank / columns.size()].push_back(rank);
    }
    const auto maximum = [&](Value x, const IdLists& groups) {
      return b_.AllReduce(x, b_.Reducer(kMaximum, kInt),
                          {.replica_groups = std::make_shared<const IdLists>(groups)});
    };
    return maximum(maximum(here, columns), rows);
  }

  // Slides along matching letters. Ranks loop for as long as each needs, without communicating.
  absl::StatusOr<Value> Extend(const Instructions& outer, Value front) {
    Instructions state(outer.begin(), outer.begin() + kNumFixed);
    state.insert(state.end(), {front, Any(Test(kNe, front, kUnreached))});
    XL_ASSIGN_OR_RETURN(const Value end, Loop(state, kMayGoOn, kNe, "extend", &Writer::NextWindow));
    return b_.GetTupleElement(end, kFront);
  }

  absl::StatusOr<Instructions> NextWindow(Instructions state) {
    const Value in_text = With(kSubtract, state[kFront], 1);
    const Value in_pattern = b_.Op(kSubtract, {in_text, state[kDiagonals]});
    const Value differs =
        b_.Compare(kNe, Windows(state[kPattern], in_pattern), Windows(state[kText], in_text));
    const Value places = b_.Iota(differs->shape().WithType(kInt), 1);
    const Value first_difference =
        b_.Reduce(Select(differs, places, kWindow), Like(Shape::Scalar(kInt), kWindow), {1},
                  b_.Reducer(kMinimum, kInt));
    const Value matching = Select(Test(kNe, state[kFront], kUnreached), first_difference, 0);
    state[kFront] = b_.Op(kAdd, {state[kFront], matching});
    state[kMayGoOn] = Any(Test(kEq, matching, kWindow));
    return state;
  }

  Value Windows(Value letters, Value starts) {
    return b_.Op({.opcode = kGather,
                  .operands = {letters, starts},
                  .attributes = IndexingDimensions{.window_dims = {1},
                                                   .index_map = {0},
                                                   .index_vector_dim = 1,
                                                   .slice_sizes = {kWindow}}});
  }

  // A parameter, and after it a window of a letter that matches none.
  Value Letters(int64_t length, int end_mark) {
    const Value letters = b_.Convert(b_.Parameter(Shape(ElementType::kU8, {length})), kInt);
    return b_.Concatenate({letters, Like(Shape(kInt, {kWindow}), end_mark)}, 0);
  }

  Value OwnDiagonals() {
    Literal firsts(Shape(kInt, {problem_.ranks()}));
    for (int run = 0; run < problem_.ranks(); ++run) {
      firsts.SetInteger(problem_.RankOfRun(run), run * problem_.width() - problem_.pattern_length);
    }
    const Value first = b_.DynamicSlice(b_.Constant(firsts), {b_.Op(kReplicaId, {})}, {1});
    const Value steps = b_.Iota(Shape(kInt, {problem_.width()}), 0);
    return b_.Op(kAdd, {steps, b_.Broadcast(b_.Reshape(first, {}), steps->shape().dims())});
  }

  Value Advanced(Value front) {
    return Select(Test(kNe, front, kUnreached), With(kAdd, front, 1), kUnreached);
  }

  // Drops what has run past the end of either sequence.
  Value Valid(const Instructions& state, Value front) {
    const Value in_pattern = b_.Op(kSubtract, {front, state[kDiagonals]});
    return Select(b_.Op(kAnd, {Test(kLe, front, problem_.text_length + 1),
                               Test(kLe, in_pattern, problem_.pattern_length + 1)}),
                  front, kUnreached);
  }

  // Repeats `body` while element `flag` of the state compares so with 0.
  absl::StatusOr<Value> Loop(const Instructions& state, int flag, ComparisonDirection direction,
                             const char* name, Body body) {
    const Value initial = b_.Tuple(state);
    Writer test(module_, "goes_on", problem_), step(module_, name, problem_);
    XL_ASSIGN_OR_RETURN(HloComputation * condition,
                        test.b_.Build(test.Test(direction, test.State(initial)[flag], 0)));
    XL_ASSIGN_OR_RETURN(const Instructions next, (step.*body)(step.State(initial)));
    XL_ASSIGN_OR_RETURN(HloComputation * iteration, step.b_.Build(step.b_.Tuple(next)));
    const Value loop = b_.While(initial, condition, iteration);
    XL_RETURN_IF_ERROR(b_.status());
    loop->set_name(name);
    return loop;
  }

  Instructions State(Value like) {
    const Value tuple = b_.Parameter(like->shape());
    Instructions elements;
    for (int i = 0; i < like->operand_count(); ++i)
      elements.push_back(b_.GetTupleElement(tuple, i));
    return elements;
  }

  Value Like(const Shape& shape, int64_t number) { return b_.Splat(shape, number); }
  Value With(HloOpcode opcode, Value x, int64_t number) {
    return b_.Op(opcode, {x, Like(x->shape(), number)});
  }
  Value Test(ComparisonDirection direction, Value x, int64_t number) {
    return b_.Compare(direction, x, Like(x->shape(), number));
  }
  Value Select(Value condition, Value x, int64_t otherwise) {
    return b_.Op(kSelect, {condition, x, Like(x->shape(), otherwise)});
  }
  Value Max(Value x, Value y) { return b_.Op(kMaximum, {x, y}); }
  Value Any(Value truths) {
    return b_.Reduce(b_.Convert(truths, kInt), Like(Shape::Scalar(kInt), 0), {0},
                     b_.Reducer(kMaximum, kInt));
  }

  HloModule& module_;
  const Problem& problem_;
  HloBuilder b_;
};

absl::Status Check(int64_t total_length, Penalties penalties, Grid grid) {
  const auto [mismatch, open, extend] = penalties;
  const int highest = std::max({mismatch, open, extend});
  if (mismatch < 1 || open < 0 || extend < 1 || highest > kMaxPenalty) {
    return InvalidArgument("expected penalties from 1 to ", kMaxPenalty, ", or 0 to open a gap");
  }
  if (total_length * highest > kMaxLength) {
    return InvalidArgument("the sequences are too long for a score in 32 bits");
  }
  if (grid.rows < 1 || grid.columns < 1 || int64_t{grid.rows} * grid.columns > kMaxDevices) {
    return InvalidArgument("expected a grid of 1 to ", kMaxDevices, " ranks");
  }
  return absl::OkStatus();
}

Literal AsLiteral(absl::string_view letters) {
  Literal literal(Shape(ElementType::kU8, {std::ssize(letters)}));
  for (size_t i = 0; i < letters.size(); ++i) literal.mutable_bytes()[i] = std::byte(letters[i]);
  return literal;
}

}  // namespace

absl::StatusOr<std::unique_ptr<HloModule>> BuildWavefrontModule(int64_t pattern_length,
                                                                int64_t text_length,
                                                                Penalties penalties, Grid grid) {
  XL_RETURN_IF_ERROR(Check(pattern_length + text_length, penalties, grid));
  const auto [mismatch, open, extend] = penalties;
  const int step = std::gcd(mismatch, std::gcd(open, extend));
  const Problem problem = {pattern_length,         text_length,   step, mismatch / step,
                           (open + extend) / step, extend / step, grid};
  auto module = std::make_unique<HloModule>("wavefront_alignment");
  module->mutable_header().replica_count = problem.ranks();
  XL_ASSIGN_OR_RETURN(HloComputation * entry, Writer(*module, "main", problem).Main());
  module->set_entry(entry);
  module->UniquifyNames();
  return module;
}

absl::StatusOr<int64_t> WavefrontScore(absl::string_view pattern, absl::string_view text,
                                       Penalties penalties, Grid grid) {
  XL_ASSIGN_OR_RETURN(auto module,
                      BuildWavefrontModule(pattern.size(), text.size(), penalties, grid));
  XL_ASSIGN_OR_RETURN(const Executable executable, Executable::Compile(std::move(module)));
  XL_ASSIGN_OR_RETURN(const auto threads, CreateCollectives("threads"));
  XL_ASSIGN_OR_RETURN(LoadedExecutable loaded, LoadedExecutable::Load(executable, *threads));
  const std::vector<Literal> sequences = {AsLiteral(pattern), AsLiteral(text)};
  XL_ASSIGN_OR_RETURN(const auto scores,
                      loaded.Run(std::vector(executable.num_devices(), sequences)));
  return scores[0][0].GetInteger(0);
}

}  // namespace xla_like::alignment
