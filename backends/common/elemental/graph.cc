#include "xla_like/backends/common/elemental/graph.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace xla_like::kernels {

NodeId Graph::Constant(ElementType type, uint64_t bits) {
  const int64_t unused = 64 - 8 * ByteWidth(type);
  return Intern({.kind = Node::Kind::kConstant, .type = type, .bits = bits << unused >> unused});
}

NodeId Graph::Load(ElementType type, Access access) {
  return AddAccessNode(Node::Kind::kLoad, type, std::move(access));
}

NodeId Graph::Index(ElementType type, Access access) {
  return AddAccessNode(Node::Kind::kIndex, type, std::move(access));
}

NodeId Graph::Apply(LaneOp op, ElementType type, NodeId a, NodeId b, NodeId c) {
  return AddOp({.kind = Node::Kind::kOp, .type = type, .op = op, .inputs = {a, b, c}});
}

NodeId Graph::Convert(ElementType from, ElementType to, NodeId input) {
  if (from == to) return input;
  return AddOp({.kind = Node::Kind::kOp,
                .type = to,
                .op = LaneOp::kConvert,
                .input_type = from,
                .inputs = {input, kNoNode, kNoNode}});
}

NodeId Graph::Pair(ElementType type, ElementType part_type, NodeId real, NodeId imaginary) {
  return Intern({Node::Kind::kOp, type, LaneOp::kPair, part_type, {real, imaginary, kNoNode}});
}

NodeId Graph::FoldRow(LaneOp op, ElementType type, NodeId input) {
  return Intern({Node::Kind::kRowFold, type, op, type, {input, kNoNode, kNoNode}});
}

void Graph::AddStore(NodeId value, Access access) {
  stores_.push_back({value, static_cast<int32_t>(accesses_.size())});
  accesses_.push_back(std::move(access));
}

NodeId Graph::AddAccessNode(Node::Kind kind, ElementType type, Access access) {
  accesses_.push_back(std::move(access));
  nodes_.push_back({.kind = kind, .type = type, .bits = accesses_.size() - 1});
  return static_cast<NodeId>(nodes_.size() - 1);
}

NodeId Graph::AddOp(const Node& node) {
  alignas(uint64_t) std::byte values[4][sizeof(uint64_t)] = {};
  for (int i = 0; i < 3 && node.inputs[i] != kNoNode; ++i) {
    const Node& input = nodes_[node.inputs[i]];
    if (input.kind != Node::Kind::kConstant) return Intern(node);
    std::memcpy(values[i], &input.bits, sizeof(uint64_t));
  }
  const LaneKernel kernel =
      FindLaneKernel(node.op, node.input_type, node.type, Extent::kOneElement);
  if (kernel == nullptr) return Intern(node);
  kernel(values[0], values[1], values[2], values[3], 1, 0);
  return Constant(node.type, std::bit_cast<uint64_t>(values[3]));
}

NodeId Graph::Intern(const Node& node) {
  const auto searched = nodes_.begin() + std::min(nodes_.size(), kFewNodes);
  const auto found = std::find(nodes_.begin(), searched, node);
  if (found != searched) return static_cast<NodeId>(found - nodes_.begin());

  const auto id = static_cast<NodeId>(nodes_.size());
  if (nodes_.size() >= kFewNodes) {
    const auto [entry, added] =
        later_nodes_.try_emplace(std::bit_cast<std::array<uint64_t, 3>>(node), id);
    if (!added) return entry->second;
  }
  nodes_.push_back(node);
  return id;
}

}  // namespace xla_like::kernels
