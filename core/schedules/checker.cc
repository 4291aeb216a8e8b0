#include "xla_like/core/schedules/checker.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "xla_like/core/status.h"

namespace xla_like::schedules {
namespace {

using Space = Place::Space;
using RankSet = uint64_t;

RankSet Only(int rank) { return RankSet{1} << rank; }

template <typename... Parts>
absl::Status Flaw(const Parts&... parts) {
  return absl::InternalError(absl::StrCat(parts...));
}

// The reduction of one position of some ranks' inputs.
struct Symbol {
  static constexpr int64_t kUnwritten = -1;
  static constexpr int64_t kZero = -2;

  static Symbol Contribution(int rank, int block, int64_t offset) {
    return {offset * kMaxCheckedRanks + block, Only(rank), Only(rank)};
  }

  Symbol CombinedWith(const Symbol& right) const {
    return {position, ranks | right.ranks,
            std::rotl(expression * 0x9e3779b97f4a7c15, 29) + right.expression};
  }

  friend bool operator==(const Symbol&, const Symbol&) = default;

  int64_t position = kUnwritten;
  RankSet ranks = 0;
  uint64_t expression = 0;  // A hash of the order and the grouping.
};

struct Frame {
  std::vector<Symbol> symbols;
  Place first_place;
  RankSet heard_from;
};

struct Channel {
  Frame& slot(int64_t number) { return frames[number % kFramesInFlight]; }

  std::array<Frame, kFramesInFlight> frames;
  int64_t sent = 0;
  int64_t used = 0;
};

using Blocks = std::vector<std::vector<Symbol>>;

struct Rank {
  Schedule schedule;
  Blocks input;
  Blocks output;
  Blocks scratch;
  RankSet heard_from;
};

class Checker {
 public:
  Checker(const Plan& plan, std::span<const Problem> problems, bool in_place)
      : plan_(plan),
        problems_(problems),
        kind_(problems[0].kind),
        size_(static_cast<int>(problems.size())),
        everyone_(~RankSet{0} >> (kMaxCheckedRanks - size_)),
        in_place_(in_place),
        ranks_(size_),
        channels_(size_ * size_) {
    for (int rank = 0; rank < size_; ++rank) SetUp(rank);
  }

  absl::Status Run() {
    for (bool advanced = true; std::exchange(advanced, false);) {
      for (int rank = 0; rank < size_; ++rank) {
        Schedule& schedule = ranks_[rank].schedule;
        for (; !schedule.finished() && BlockingPeer(rank) < 0; schedule.Next()) {
          XL_RETURN_IF_ERROR(WithContext(RunStep(rank, schedule.step()), "rank ", rank));
          advanced = true;
        }
      }
    }
    for (int rank = 0; rank < size_; ++rank) {
      if (ranks_[rank].schedule.finished()) continue;
      return Flaw("deadlock: rank ", rank, " waits for rank ", BlockingPeer(rank));
    }
    for (int rank = 0; rank < size_; ++rank) {
      XL_RETURN_IF_ERROR(WithContext(CheckOutcome(rank), "rank ", rank));
    }
    return absl::OkStatus();
  }

 private:
  bool IsAllToAll() const {
    return kind_ == OperationKind::kAllToAll || kind_ == OperationKind::kRaggedAllToAll;
  }

  void SetUp(int rank) {
    const Problem& problem = problems_[rank];
    Rank& state = ranks_[rank];
    const bool ragged = kind_ == OperationKind::kRaggedAllToAll;
    const bool is_root = rank == problem.peer;
    state.input.resize(IsAllToAll() || kind_ == OperationKind::kReduceScatter ? size_ : 1);
    state.output.resize(IsAllToAll() || kind_ == OperationKind::kAllGather ? size_ : 1);
    if (kind_ == OperationKind::kBroadcast && !is_root) state.input.clear();
    if (kind_ == OperationKind::kReduce && !is_root) state.output.clear();
    for (int block = 0; block < state.input.size(); ++block) {
      for (int64_t i = 0; i < (ragged ? problem.send_counts[block] : problem.count); ++i) {
        state.input[block].push_back(Symbol::Contribution(rank, block, i));
      }
    }
    for (int block = 0; block < state.output.size(); ++block) {
      state.output[block].resize(ragged ? problem.recv_counts[block] : problem.count);
    }
    state.heard_from = Only(rank);
    state.schedule.Start(plan_, problem);
    state.scratch.assign(kPipelineDepth, std::vector<Symbol>(state.schedule.scratch_elements()));
  }

  Channel& Between(int sender, int receiver) { return channels_[sender * size_ + receiver]; }
  bool IsPeer(const Place& place) const {
    return place.space == Space::kPeer && place.index >= 0 && place.index < size_;
  }

  // -1 if the rank's next step can run.
  int BlockingPeer(int rank) {
    const Step step = ranks_[rank].schedule.step();
    for (const Place& place : step.sources) {
      if (!IsPeer(place)) continue;
      const Channel& channel = Between(place.index, rank);
      if (channel.used == channel.sent) return place.index;
    }
    for (const Place& place : step.destinations) {
      if (!IsPeer(place)) continue;
      const Channel& channel = Between(rank, place.index);
      if (channel.sent - channel.used == kFramesInFlight) return place.index;
    }
    return -1;
  }

  absl::Status RunStep(int rank, const Step& step) {
    if (step.count < 0) return Flaw("a step has a negative count");
    XL_RETURN_IF_ERROR(CheckPeersDistinct(step.sources));
    XL_RETURN_IF_ERROR(CheckPeersDistinct(step.destinations));
    result_.assign(step.count, {.position = Symbol::kZero});
    for (const Place& place : step.sources) {
      XL_ASSIGN_OR_RETURN(const std::span<const Symbol> symbols, Read(rank, place, step.count));
      XL_RETURN_IF_ERROR(Fold(symbols, &place == step.sources.data()));
    }
    for (const Place& place : step.destinations) XL_RETURN_IF_ERROR(Write(rank, place));
    return absl::OkStatus();
  }

  // A step is promised room for one frame to each peer; a second could overwrite one under way.
  absl::Status CheckPeersDistinct(std::span<const Place> places) const {
    RankSet seen = 0;
    for (const Place& place : places) {
      if (place.space != Space::kPeer) continue;
      if (!IsPeer(place)) return Flaw("there is no rank ", place.index);
      if (seen & Only(place.index)) return Flaw("a step uses two frames of rank ", place.index);
      seen |= Only(place.index);
    }
    return absl::OkStatus();
  }

  absl::Status Fold(std::span<const Symbol> symbols, bool first) {
    for (size_t i = 0; i < symbols.size(); ++i) {
      const Symbol& symbol = symbols[i];
      if (symbol.position == Symbol::kUnwritten) {
        return Flaw("a step reads what is overwritten or not yet written");
      }
      if (!first && symbol.position != result_[i].position) {
        return Flaw("a step combines different positions");
      }
      if (const RankSet both = symbol.ranks & result_[i].ranks) {
        return Flaw("the contribution of rank ", std::countr_zero(both), " is counted twice");
      }
      result_[i] = first ? symbol : result_[i].CombinedWith(symbol);
    }
    return absl::OkStatus();
  }

  static absl::StatusOr<std::span<Symbol>> Within(std::vector<Symbol>& symbols, int64_t offset,
                                                  int64_t count) {
    if (offset < 0 || offset + count > symbols.size()) return Flaw("a step is out of bounds");
    return std::span(symbols).subspan(offset, count);
  }

  absl::StatusOr<std::span<Symbol>> Local(int rank, const Place& place, int64_t count) {
    Rank& state = ranks_[rank];
    if (place.partial != (place.space == Space::kScratch))
      return Flaw("a buffer has the wrong type");
    if (place.partial)
      return Within(state.scratch[state.schedule.scratch_area()], place.offset, count);
    Blocks& blocks = place.space == Space::kInput ? state.input : state.output;
    if (place.index < 0 || place.index >= blocks.size()) return Flaw("a step is out of bounds");
    return Within(blocks[place.index], place.offset, count);
  }

  absl::StatusOr<std::span<Symbol>> Read(int rank, const Place& place, int64_t count) {
    if (place.space != Space::kPeer) return Local(rank, place, count);
    Channel& channel = Between(place.index, rank);
    Frame& frame = channel.slot(channel.used);
    if (place.partial != frame.first_place.partial ||
        place.declines != frame.first_place.declines ||
        (!place.continues && place.offset + count != frame.symbols.size())) {
      return Flaw("the frame from rank ", place.index, " is not what the step expects");
    }
    ranks_[rank].heard_from |= frame.heard_from;
    channel.used += !place.continues;
    return Within(frame.symbols, place.offset, count);
  }

  absl::Status Write(int rank, const Place& place) {
    const auto is_partial = [&](const Symbol& symbol) {
      return std::popcount(symbol.ranks) > 1 && symbol.ranks != everyone_;
    };
    if (!place.partial && std::ranges::any_of(result_, is_partial)) {
      return Flaw("a partial result is rounded");
    }
    if (place.space == Space::kPeer) return Send(rank, place);
    if (place.space == Space::kInput) return Flaw("a step writes to the input");
    XL_ASSIGN_OR_RETURN(const std::span<Symbol> symbols, Local(rank, place, result_.size()));
    std::ranges::copy(result_, symbols.begin());
    if (in_place_ && place.space == Space::kOutput) ClobberInput(rank, place);
    return absl::OkStatus();
  }

  void ClobberInput(int rank, const Place& output) {
    Blocks& input = ranks_[rank].input;
    if (input.empty() || (kind_ == OperationKind::kAllGather && output.index != rank)) return;
    const int block = IsAllToAll()                             ? output.index
                      : kind_ == OperationKind::kReduceScatter ? rank
                                                               : 0;
    for (size_t i = 0; i < result_.size(); ++i) {
      Symbol& symbol = input[block][output.offset + i];
      if (symbol != result_[i]) symbol = {};
    }
  }

  absl::Status Send(int rank, const Place& place) {
    Channel& channel = Between(rank, place.index);
    Frame& frame = channel.slot(channel.sent);
    if (place.offset == 0) {
      frame.symbols.clear();
      frame.first_place = place;
    }
    if (place.offset != frame.symbols.size() || place.partial != frame.first_place.partial) {
      return Flaw("a step does not continue the frame to rank ", place.index);
    }
    frame.symbols.insert(frame.symbols.end(), result_.begin(), result_.end());
    if (frame.symbols.size() > problems_[rank].frame_elements) return Flaw("a frame is too large");
    frame.heard_from = ranks_[rank].heard_from;
    channel.sent += !place.continues;
    return absl::OkStatus();
  }

  // For a reduction, the left fold in rank order.
  Symbol Expected(int rank, int block, int64_t offset) const {
    if (IsAllToAll()) return Symbol::Contribution(block, rank, offset);
    if (kind_ == OperationKind::kAllGather) return Symbol::Contribution(block, 0, offset);
    if (!Reduces(kind_)) {
      const int source = problems_[rank].peer;
      return source < 0 ? Symbol{.position = Symbol::kZero}
                        : Symbol::Contribution(source, 0, offset);
    }
    const int input_block = kind_ == OperationKind::kReduceScatter ? rank : 0;
    Symbol sum = Symbol::Contribution(0, input_block, offset);
    for (int other = 1; other < size_; ++other) {
      sum = sum.CombinedWith(Symbol::Contribution(other, input_block, offset));
    }
    return sum;
  }

  absl::Status CheckElement(int rank, int block, int64_t offset) const {
    const Symbol& found = ranks_[rank].output[block][offset];
    const Symbol expected = Expected(rank, block, offset);
    if (found.position != expected.position) return Flaw("it is unwritten or misplaced");
    if (const RankSet wrong = found.ranks ^ expected.ranks) {
      return Flaw("the contribution of rank ", std::countr_zero(wrong), " is missing or unwanted");
    }
    if (plan_.KeepsRankOrder() && found != expected) return Flaw("it is not in rank order");
    if (kind_ == OperationKind::kAllReduce && found != ranks_[0].output[block][offset]) {
      return Flaw("its bits may differ from rank 0's");
    }
    return absl::OkStatus();
  }

  absl::Status CheckOutcome(int rank) {
    const Rank& state = ranks_[rank];
    for (int peer = 0; peer < size_; ++peer) {
      const Channel& channel = Between(peer, rank);
      if (channel.used != channel.sent) return Flaw("a frame from rank ", peer, " is left over");
    }
    if (kind_ == OperationKind::kBarrier && state.heard_from != everyone_) {
      return Flaw("it passes the barrier without rank ", std::countr_one(state.heard_from));
    }
    for (int block = 0; block < state.output.size(); ++block) {
      for (int64_t i = 0; i < state.output[block].size(); ++i) {
        XL_RETURN_IF_ERROR(
            WithContext(CheckElement(rank, block, i), "element ", i, " of block ", block));
      }
    }
    return absl::OkStatus();
  }

  const Plan& plan_;
  const std::span<const Problem> problems_;
  const OperationKind kind_;
  const int size_;
  const RankSet everyone_;
  const bool in_place_;
  std::vector<Rank> ranks_;
  std::vector<Channel> channels_;
  std::vector<Symbol> result_;
};

}  // namespace

absl::Status CheckSchedules(const Plan& plan, std::span<const Problem> problems, bool in_place) {
  if (problems.empty() || problems.size() > kMaxCheckedRanks) {
    return InvalidArgument("the checker takes 1 to ", kMaxCheckedRanks, " ranks");
  }
  const OperationKind kind = problems[0].kind;
  if (IsPointToPoint(kind) || (in_place && kind == OperationKind::kRaggedAllToAll)) {
    return InvalidArgument("the checker takes collectives, and ragged ones not in place");
  }
  return Checker(plan, problems, in_place).Run();
}

}  // namespace xla_like::schedules
