#include "xla_like/backends/gpu/kernels/codegen/loop.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "xla_like/core/alignment.h"

namespace xla_like::kernels::cuda {
namespace {

Place PlaceOf(const std::vector<Place>& given, Place own) {
  return given.empty() ? own : given[own.index];
}

// The results that are written just where `load` reads. The compiler may assume that accesses of
// different types do not overlap.
std::vector<int> ResultsAt(const Loop& loop, NodeId load) {
  const Access& read = loop.AccessOf(load);
  std::vector<int> results;
  for (size_t i = 0; i < loop.dims.size(); ++i) {
    if (loop.dims[i] > 1 && read.strides[i] == 0) return results;
  }
  for (const Store& store : loop.stores) {
    Access written = loop.accesses[store.access];
    const int result = std::exchange(written.buffer, read.buffer);
    if (written == read &&
        StorageOf(loop.nodes[store.value].type) == StorageOf(loop.nodes[load].type)) {
      results.push_back(result);
    }
  }
  return results;
}

}  // namespace

Loop::Loop(const Graph& graph, const LoopOptions& options)
    : nodes(graph.nodes()),
      accesses(graph.accesses()),
      places(accesses.size()),
      stores(graph.stores()) {
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (nodes[id].kind != Node::Kind::kLoad || !IsComplex(nodes[id].type)) continue;
    nodes[id + 1].inputs[0] = nodes[id + 2].inputs[0] = id;
  }
  std::vector<NodeId> roots = options.wanted;
  std::vector<size_t> used;
  for (const Store& store : stores) {
    const Access& access = accesses[store.access];
    roots.push_back(store.value);
    for (const auto& shift : access.shifts) roots.push_back(shift.first);
    places[store.access] = PlaceOf(options.results, Place::Result(access.buffer));
    used.push_back(store.access);
  }
  const std::vector<bool> is_needed = Closure(roots);
  size = std::ranges::count(is_needed, true);
  for (NodeId id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    if (!is_needed[id] || !node.has_access() || node.inputs[0] != kNoNode) continue;
    used.push_back(node.bits);
    if (node.kind != Node::Kind::kLoad) continue;
    places[node.bits] = PlaceOf(options.operands, Place::Operand(AccessOf(id).buffer));
    loads.push_back(id);
  }
  MergeDimensions(graph.dims(), used, options.outer_rank);
  FindVariations();
}

void Loop::MergeDimensions(const Dims& original, const std::vector<size_t>& used, int outer) {
  std::vector<Dims> strides(accesses.size());
  const auto add_range = [&](size_t begin, size_t end) {
    const size_t first = dims.size();
    for (size_t i = begin; i < end; ++i) {
      if (original[i] == 1) continue;
      const bool follows_on =
          dims.size() > first && std::ranges::all_of(used, [&](size_t access) {
            return strides[access].back() == accesses[access].strides[i] * original[i];
          });
      if (!follows_on) dims.push_back(1);
      dims.back() *= original[i];
      for (const size_t access : used) {
        strides[access].resize(dims.size());
        strides[access].back() = accesses[access].strides[i];
      }
    }
    if (dims.size() == first) dims.push_back(1);
    for (Dims& each : strides) each.resize(dims.size());
  };
  if (outer >= 0) add_range(0, outer);
  outer_rank = static_cast<int>(dims.size());
  add_range(std::max(outer, 0), original.size());
  for (size_t i = 0; i < accesses.size(); ++i) accesses[i].strides = std::move(strides[i]);
}

void Loop::FindVariations() {
  for (const Node& node : nodes) {
    uint64_t bits = 0;
    for (const NodeId input : node.inputs) bits |= input == kNoNode ? 0 : variations[input];
    if (node.kind == Node::Kind::kRowFold) bits &= ~(uint64_t{1} << last());
    if (node.has_access()) {
      const Access& access = accesses[node.bits];
      for (size_t i = 0; i < dims.size(); ++i) bits |= uint64_t{access.strides[i] != 0} << i;
      for (const auto& shift : access.shifts) bits |= variations[shift.first];
    }
    variations.push_back(bits);
  }
}

std::vector<bool> Loop::Closure(absl::Span<const NodeId> roots) const {
  std::vector<bool> is_needed(nodes.size());
  for (const NodeId root : roots) is_needed[root] = true;
  for (auto id = static_cast<NodeId>(nodes.size()); id-- > 0;) {
    if (!is_needed[id]) continue;
    for (const NodeId input : nodes[id].inputs) {
      if (input != kNoNode) is_needed[input] = true;
    }
    if (!nodes[id].has_access()) continue;
    for (const auto& shift : AccessOf(id).shifts) is_needed[shift.first] = true;
  }
  return is_needed;
}

int64_t Loop::Reach(const Access& access) const {
  int64_t reach = 0;
  for (size_t i = 0; i < dims.size(); ++i) reach += std::abs(access.strides[i]) * dims[i];
  return reach;
}

bool Loop::IsVector(size_t number, ElementType type, int dimension, int width) const {
  const Access& access = accesses[number];
  const int64_t bytes = std::min(width * ByteWidth(type), kVectorBytes);
  int64_t last_byte = access.offset + ByteWidth(type);
  for (int i = 0; i < dims.size(); ++i) {
    if (i != dimension && access.strides[i] % bytes != 0) return false;
    last_byte += std::max<int64_t>(access.strides[i], 0) * (dims[i] - 1);
  }
  // The runtime aligns no smaller array beyond its elements.
  return last_byte >= kCacheLineBytes && access.strides[dimension] == ByteWidth(type) &&
         StartOf(number).offset % bytes == 0 && std::ranges::all_of(access.shifts, [&](auto shift) {
           return shift.second % bytes == 0 && !Varies(shift.first, dimension);
         });
}

int Loop::MaxLanes() const { return size <= 24 ? 16 : size <= 96 ? 8 : size <= 384 ? 4 : 1; }

int64_t Loop::WidestElement() const {
  int64_t widest = 1;
  for (const NodeId load : loads) {
    if (Varies(load, last())) widest = std::max(widest, ByteWidth(nodes[load].type));
  }
  for (const Store& store : stores) widest = std::max(widest, ByteWidth(nodes[store.value].type));
  return widest;
}

int Loop::VectorWidth(int dimension) const {
  for (int width = std::min<int>(kVectorBytes / WidestElement(), MaxLanes()); width > 1;
       width /= 2) {
    const auto suits_store = [&](const Store& store) {
      return accesses[store.access].strides[dimension] == 0 ||
             IsVector(store.access, nodes[store.value].type, dimension, width);
    };
    const auto suits_load = [&](NodeId load) {
      return IsVector(nodes[load].bits, nodes[load].type, dimension, width);
    };
    if (dims[dimension] % width == 0 &&
        (stores.empty() ? std::ranges::any_of(loads, suits_load)
                        : std::ranges::all_of(stores, suits_store))) {
      return width;
    }
  }
  return 1;
}

std::vector<std::pair<int, int>> SafeOverwrites(absl::Span<const Loop> parts) {
  std::map<int, std::vector<int>> results;  // By operand.
  for (const Loop& part : parts) {
    for (const NodeId load : part.loads) {
      const std::vector<int> here = ResultsAt(part, load);
      std::erase_if(results.try_emplace(part.AccessOf(load).buffer, here).first->second,
                    [&](int result) { return std::ranges::count(here, result) == 0; });
    }
  }
  std::vector<std::pair<int, int>> pairs;
  for (const auto& [operand, allowed] : results) {
    for (const int result : allowed) pairs.emplace_back(operand, result);
  }
  return pairs;
}

}  // namespace xla_like::kernels::cuda
