#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "xla_like/hlo/passes/passes.h"
#include "xla_like/hlo/passes/rewriting.h"

namespace xla_like {
namespace {

using enum HloOpcode;

template <typename T>
absl::string_view BytesOf(const T& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(*values.data())};
}

// Of all but the operands. It covers the attributes in which many instructions can differ.
size_t HashOperation(const HloInstruction& x) {
  size_t hash = static_cast<size_t>(x.opcode()) + (x.op().index << 8);
  for (absl::string_view bytes :
       {BytesOf(x.shape().dims()), BytesOf(x.dimensions()), BytesOf(x.called()),
        BytesOf(x.literal().bytes()), BytesOf(x.slice().starts), BytesOf(x.padding())}) {
    if (!bytes.empty()) hash = absl::HashOf(hash, bytes);
  }
  return hash;
}

bool IsSameOperation(const HloInstruction& x, const HloInstruction& y) {
  const HloOp& a = x.op();
  const HloOp& b = y.op();
  // A custom call takes its options from there.
  if (a.opcode == kCustomCall && x.annotations().backend_config != y.annotations().backend_config)
    return false;
  return a.opcode == b.opcode && a.index == b.index && a.dimensions == b.dimensions &&
         a.called == b.called && a.shape == b.shape && a.attributes == b.attributes;
}

// Both the hash and the equality of a set.
struct SameValue {
  size_t operator()(const HloInstruction* x) const {
    return absl::HashOf(HashOperation(*x), BytesOf(x->operands()));
  }
  bool operator()(const HloInstruction* a, const HloInstruction* b) const {
    return a->operands() == b->operands() && IsSameOperation(*a, *b);
  }
};

// For computations whose ids count their instructions in order.
struct SameFunction {
  size_t operator()(const HloComputation* computation) const {
    size_t hash = 0;
    for (const HloInstruction* x : computation->instructions()) {
      hash = absl::HashOf(hash, HashOperation(*x));
    }
    return hash;
  }
  bool operator()(const HloComputation* a, const HloComputation* b) const {
    return a->root()->id() == b->root()->id() &&
           std::ranges::equal(a->InstructionList(), b->InstructionList(), [](auto* x, auto* y) {
             return IsSameOperation(*x, *y) &&
                    std::ranges::equal(x->operands(), y->operands(), {}, &HloInstruction::id,
                                       &HloInstruction::id);
           });
  }
};

// An opt-barrier is there to keep a recomputation apart from the first computation.
bool MayMerge(const HloInstruction& x, const Effects& effects) {
  return x.opcode() != kParameter && x.opcode() != kOptimizationBarrier && !effects.Has(x);
}

}  // namespace

absl::Status MergeCommonSubexpressions(HloModule& module, const PassContext& /*context*/) {
  module.Compact();
  const Effects effects(module);
  absl::flat_hash_set<HloComputation*, SameFunction, SameFunction> functions;
  absl::flat_hash_map<const HloComputation*, HloComputation*> first_like;
  for (HloComputation* computation : module.Computations()) {
    absl::flat_hash_set<HloInstruction*, SameValue, SameValue> values;
    values.reserve(computation->instruction_count());
    for (HloInstruction* x : computation->instructions()) {
      // JAX writes a reducer afresh for each use.
      for (size_t i = 0; i < x->called().size() && ClassOf(x->opcode()) != OpcodeClass::kStructural;
           ++i) {
        HloComputation*& first = first_like[x->called()[i]];
        if (first == nullptr) first = *functions.insert(x->called()[i]).first;
        x->set_called(i, first);
      }
      if (!MayMerge(*x, effects)) continue;
      if (const auto [first, is_new] = values.insert(x); !is_new) computation->Replace(x, *first);
    }
    computation->Compact();
  }
  return absl::OkStatus();
}

}  // namespace xla_like
