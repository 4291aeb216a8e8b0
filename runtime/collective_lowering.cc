#include "xla_like/runtime/collective_lowering.h"

#include <algorithm>
#include <utility>

#include "xla_like/core/status.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/runtime/element_order.h"

namespace xla_like::runtime {
namespace {

OperationKind KindOf(HloOpcode opcode) {
  switch (opcode) {
    case HloOpcode::kAllReduce:
      return OperationKind::kAllReduce;
    case HloOpcode::kReduceScatter:
      return OperationKind::kReduceScatter;
    case HloOpcode::kAllGather:
      return OperationKind::kAllGather;
    case HloOpcode::kCollectiveBroadcast:
      return OperationKind::kBroadcast;
    case HloOpcode::kAllToAll:
      return OperationKind::kAllToAll;
    case HloOpcode::kRaggedAllToAll:
      return OperationKind::kRaggedAllToAll;
    case HloOpcode::kCollectivePermute:
      return OperationKind::kPermute;
    case HloOpcode::kSend:
      return OperationKind::kSend;
    default:
      return OperationKind::kRecv;
  }
}

// An all-to-all or permute may run in place too, but then has to stage its data.
bool PrefersInPlace(OperationKind kind) {
  return kind == OperationKind::kAllReduce || kind == OperationKind::kBroadcast;
}

// A tuple is sent as one message, with its arrays back to back.
Step TupleCopy(const RoutineBuilder& builder, const HloInstruction& origin, const ValueIds& arrays,
               ValueId message, bool packing) {
  CopyAction copy;
  int64_t offset = 0;
  for (ValueId array : arrays) {
    const BufferView pattern(nullptr, builder.BytesOf(array));
    CopyAction::Move move = {{array, 0, pattern}, {message, offset, pattern}};
    if (!packing) std::swap(move.from, move.to);
    copy.moves.push_back(move);
    offset += pattern.bytes();
  }
  Step step{
      .instruction = &origin, .action = std::move(copy), .reads = arrays, .writes = {message}};
  if (!packing) std::swap(step.reads, step.writes);
  return step;
}

// One side of a packed message: equal blocks, each with a part for every operand.
class PackedSide {
 public:
  PackedSide(RoutineBuilder& builder, int64_t blocks, int64_t block_bytes, ElementType type)
      : value_(builder.NewValue(blocks * block_bytes, ByteWidth(type))),
        blocks_(blocks),
        block_bytes_(block_bytes) {}

  ValueId value() const { return value_; }
  ValueView Part(int64_t offset, int64_t bytes) const {
    const ElementOrder order(ElementType::kU8, {blocks_, bytes}, {block_bytes_, 1});
    return {value_, offset, order.ToPattern().value_or(BufferView())};
  }

 private:
  ValueId value_;
  int64_t blocks_, block_bytes_;
};

}  // namespace

int64_t CollectiveLowering::GroupSize(int32_t grouping) const {
  return tables_.plan.cliques[tables_.plan.groupings[grouping].cliques[0]].size();
}

ValueView CollectiveLowering::WholeView(ValueId id) const {
  return {id, 0, BufferView(nullptr, builder_.BytesOf(id))};
}

absl::Status CollectiveLowering::FindFolds() {
  const HloComputation& computation = *builder_.routine().computation;
  folded_.resize(computation.id_limit());
  for (const HloInstruction* instruction : computation.instructions()) {
    const HloOpcode opcode = instruction->opcode();
    if (!IsCollective(opcode) || opcode == HloOpcode::kRaggedAllToAll) continue;
    XL_ASSIGN_OR_RETURN(const int32_t grouping, tables_.groupings.Resolve(*instruction));
    CollectiveViews views = PlanViews(*instruction, GroupSize(grouping), folded_);
    for (const HloInstruction* folded : views.folded) folded_[folded->id()] = true;
    views_.emplace(instruction->id(), std::move(views));
  }
  return absl::OkStatus();
}

absl::StatusOr<Reduction> CollectiveLowering::ReductionOf(const HloComputation& reducer) {
  if (const auto known = tables_.reductions.find(&reducer); known != tables_.reductions.end()) {
    return known->second;
  }
  Reduction reduction = MatchReductionKind(reducer);
  if (reduction.kind() == ReductionKind::kCustom) {
    XL_ASSIGN_OR_RETURN(Reduction::Function function, tables_.plan.device->CompileReducer(reducer));
    XL_ASSIGN_OR_RETURN(std::string source, tables_.plan.device->ReducerSource(reducer));
    reduction = Reduction(std::move(function), Fingerprint(reducer), std::move(source));
  }
  return tables_.reductions[&reducer] = reduction;
}

absl::StatusOr<Communication> CollectiveLowering::Describe(const HloInstruction& instruction) {
  Communication communication{
      .kind = KindOf(instruction.opcode()),
      .label = Label(instruction.name(), tables_.source_lines.Of(instruction))};
  XL_ASSIGN_OR_RETURN(communication.grouping, tables_.groupings.Resolve(instruction));
  if (Reduces(communication.kind)) {
    XL_ASSIGN_OR_RETURN(communication.reduction, ReductionOf(*instruction.to_apply()));
  }
  return communication;
}

absl::Status CollectiveLowering::Lower(const HloInstruction& instruction) {
  if (instruction.opcode() == HloOpcode::kSendDone ||
      instruction.opcode() == HloOpcode::kRecvDone) {
    LowerTransferDone(instruction);
    return absl::OkStatus();
  }
  XL_ASSIGN_OR_RETURN(Communication communication, Describe(instruction));
  if (IsPointToPoint(communication.kind)) {
    LowerTransfer(instruction, std::move(communication));
  } else if (communication.kind == OperationKind::kRaggedAllToAll) {
    LowerRagged(instruction, std::move(communication));
  } else {
    LowerArrays(instruction, std::move(communication));
  }
  return absl::OkStatus();
}

void CollectiveLowering::LowerArrays(const HloInstruction& instruction, Communication base) {
  const CollectiveViews views = std::move(views_.extract(instruction.id()).mapped());
  const ValueIds operands = builder_.OperandLeaves(instruction);
  ValueIds& results = builder_.leaves(instruction);
  if (views.joined) {
    results.assign(operands.size(), builder_.NewValue(views.folded.back()->shape()));
  } else {
    results = builder_.NewValues(instruction.shape());
  }
  std::map<ElementType, std::vector<Item>> small;
  for (size_t i = 0; i < operands.size(); ++i) {
    const SideView &send = views.sends[i], &recv = views.recvs[i];
    const Item item{{operands[i], send.offset, send.pattern},
                    {results[i], recv.offset, recv.pattern},
                    send.whole && recv.whole};
    base.type = instruction.operand(i)->shape().type();
    if (IsTupleAllToAll(instruction)) {
      base.sends.push_back(item.send);
      base.recvs.push_back(item.recv);
    } else if (std::max(send.pattern.bytes(), recv.pattern.bytes()) <=
               MaxPackedBytes(instruction)) {
      small[base.type].push_back(item);
    } else {
      AddSingle(instruction, base, item);
    }
  }
  for (const auto& [type, items] : small) {
    base.type = type;
    items.size() == 1 ? AddSingle(instruction, base, items[0])
                      : AddPacked(instruction, base, items);
  }
  if (IsTupleAllToAll(instruction)) AddCommunication(instruction, std::move(base), false);
}

void CollectiveLowering::AddCommunication(const HloInstruction& instruction,
                                          Communication communication, bool in_place) {
  Step step{.instruction = &instruction, .ordered = true};
  for (const ValueView& view : communication.sends) step.reads.push_back(view.value);
  for (const ValueView& view : communication.recvs) {
    if (step.writes.empty() || step.writes.back() != view.value) step.writes.push_back(view.value);
  }
  std::vector<ReadAndWrite> allowed;
  if (in_place && PrefersInPlace(communication.kind)) allowed.push_back({0, step.writes[0]});
  step.action = CommunicateAction{std::make_unique<Communication>(std::move(communication))};
  builder_.Add(std::move(step), allowed);
}

void CollectiveLowering::AddSingle(const HloInstruction& instruction, Communication communication,
                                   const Item& item) {
  communication.sends = {item.send};
  communication.recvs = {item.recv};
  AddCommunication(instruction, std::move(communication), item.whole);
}

void CollectiveLowering::AddPacked(const HloInstruction& instruction, Communication communication,
                                   const std::vector<Item>& items) {
  const OperationKind kind = communication.kind;
  const int64_t ranks = GroupSize(communication.grouping);
  const int64_t send_blocks = kind == OperationKind::kReduceScatter ? ranks : 1;
  const int64_t recv_blocks = kind == OperationKind::kAllGather ? ranks : 1;
  int64_t block_bytes = 0;
  for (const Item& item : items) block_bytes += item.send.pattern.bytes() / send_blocks;
  const PackedSide send(builder_, send_blocks, block_bytes, communication.type);
  const PackedSide recv(builder_, recv_blocks, block_bytes, communication.type);

  Step pack{.instruction = &instruction, .action = CopyAction(), .writes = {send.value()}};
  Step unpack{.instruction = &instruction, .action = CopyAction(), .reads = {recv.value()}};
  int64_t offset = 0;
  for (const Item& item : items) {
    const int64_t bytes = item.send.pattern.bytes() / send_blocks;
    std::get<CopyAction>(pack.action).moves.push_back({item.send, send.Part(offset, bytes)});
    std::get<CopyAction>(unpack.action).moves.push_back({recv.Part(offset, bytes), item.recv});
    pack.reads.push_back(item.send.value);
    unpack.writes.push_back(item.recv.value);
    offset += bytes;
  }
  builder_.Add(std::move(pack));
  AddSingle(instruction, std::move(communication),
            {WholeView(send.value()), WholeView(recv.value()), true});
  builder_.Defer(std::move(unpack));
}

void CollectiveLowering::LowerRagged(const HloInstruction& instruction,
                                     Communication communication) {
  const ValueId result = builder_.NewValue(instruction.shape());
  builder_.leaves(instruction) = {result};
  Step step{.instruction = &instruction,
            .reads = builder_.OperandLeaves(instruction),
            .writes = {result},
            .ordered = true};
  communication.type = instruction.shape().type();
  communication.sends = {WholeView(step.reads[0])};
  communication.recvs = {WholeView(result)};
  step.action = CommunicateAction{std::make_unique<Communication>(std::move(communication))};
  builder_.Add(std::move(step), {{1, result}});
}

void CollectiveLowering::LowerTransfer(const HloInstruction& instruction,
                                       Communication communication) {
  const Shape& data = instruction.shape().element(0);
  const bool sending = communication.kind == OperationKind::kSend;
  const bool direct = IsDirectTransfer(instruction);
  const ValueIds arrays =
      sending ? builder_.leaves(*instruction.operand(0)) : builder_.NewValues(data);
  const ValueId message = data.is_array() ? arrays[0] : builder_.NewValue(data);
  if (sending && !data.is_array()) {
    builder_.Add(TupleCopy(builder_, instruction, arrays, message, /*packing=*/true));
  }
  const ValueId context =
      direct ? builder_.nothing() : builder_.NewValue(instruction.shape().element(1));
  ValueIds& leaves = builder_.leaves(instruction) = arrays;
  leaves.insert(leaves.end(), {context, builder_.nothing()});
  communication.type = data.is_array() ? data.type() : ElementType::kU8;
  std::vector<ValueView>& side = sending ? communication.sends : communication.recvs;
  side.push_back(WholeView(message));
  Step step{.instruction = &instruction, .ordered = true};
  if (sending) {
    step.reads = {message};
  } else {
    step.writes = direct ? ValueIds{message} : arrays;
  }
  // Reading what they received keeps this behind them.
  for (const HloInstruction* done : token_order_.ReceivesBefore(instruction)) {
    const ValueIds& received = builder_.leaves(*done);
    step.reads.insert(step.reads.end(), received.begin(), received.end() - 1);
  }
  auto owned = std::make_unique<Communication>(std::move(communication));
  if (direct) {
    step.action = CommunicateAction{std::move(owned)};
  } else {
    step.action = BeginTransferAction{std::move(owned)};
    step.writes.push_back(context);
  }
  builder_.Add(std::move(step));
  if (direct) transfer_steps_[instruction.id()] = builder_.next_step() - 1;
}

void CollectiveLowering::LowerTransferDone(const HloInstruction& done) {
  const HloInstruction& start = *done.operand(0);
  const Shape& data = start.shape().element(0);
  const bool receiving = done.opcode() == HloOpcode::kRecvDone;
  ValueIds& results = builder_.leaves(done);
  if (!IsDirectTransfer(start)) {
    if (receiving) results.push_back(builder_.NewValue(data));
    builder_.Add({.instruction = &done,
                  .action = EndTransferAction(),
                  .reads = {builder_.leaves(start)[data.leaf_count()]},
                  .writes = results,
                  .ordered = true});
  } else if (Step& step = builder_.routine().steps[transfer_steps_[start.id()]]; receiving) {
    results = step.writes;
  } else {
    step.needed_at = builder_.next_step();
  }
  if (receiving && !data.is_array()) {
    const ValueId message = results[0];
    results = builder_.NewValues(data);
    builder_.Defer(TupleCopy(builder_, done, results, message, /*packing=*/false));
  }
  results.push_back(builder_.nothing());
}

}  // namespace xla_like::runtime
