// The IR. A module owns computations, and a computation owns a list of instructions.
//
// Changing the graph costs O(1) for each edge changed. Nothing here checks shapes: verifier.h does.

#ifndef XLA_LIKE_HLO_MODULE_H_
#define XLA_LIKE_HLO_MODULE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "xla_like/hlo/attributes.h"
#include "xla_like/hlo/opcode.h"
#include "xla_like/hlo/shape.h"

namespace xla_like {

class HloComputation;
class HloInstruction;
class HloModule;

using Instructions = absl::InlinedVector<HloInstruction*, 2>;
using InstructionSpan = absl::Span<HloInstruction* const>;

// Counted from 1. Line 0 means that there is no text.
struct SourcePosition {
  int32_t line = 0;
  int32_t column = 0;
};

// All that decides an instruction's result, written with designated initialisers:
//   computation.Add({.opcode = HloOpcode::kTranspose, .shape = s, .operands = {x},
//                    .dimensions = {1, 0}});
struct HloOp {
  HloOpcode opcode = HloOpcode::kTuple;
  Shape shape;
  Instructions operands;
  // `dimensions={...}`, or an iota's one dimension. A dynamic-slice's sizes are its shape's.
  // An all-to-all with none is the tuple form. An in-place collective-permute has its `slice_sizes`
  // here, one slice after another.
  Dims dimensions;
  // A parameter's number, or the element that get-tuple-element takes.
  int64_t index = 0;
  // while: condition, body. conditional: the branches, true before false. select-and-scatter:
  // select, scatter. Otherwise `to_apply` or `calls`. Instructions may share a computation.
  absl::InlinedVector<HloComputation*, 2> called;
  HloAttributes attributes;
};

// The form with the operands (input, output, input starts, output starts).
bool IsInPlacePermute(const HloOp& op);

struct HloUse {
  HloInstruction* user;
  int32_t operand_index;
};

class HloInstruction {
 public:
  HloInstruction(const HloInstruction&) = delete;
  HloInstruction& operator=(const HloInstruction&) = delete;
  ~HloInstruction();

  const HloOp& op() const { return op_; }
  HloOpcode opcode() const { return op_.opcode; }
  const Shape& shape() const { return op_.shape; }
  InstructionSpan operands() const { return op_.operands; }
  HloInstruction* operand(int64_t index) const { return op_.operands[index]; }
  int operand_count() const { return static_cast<int>(op_.operands.size()); }
  const Dims& dimensions() const { return op_.dimensions; }
  int64_t parameter_number() const { return op_.index; }
  int64_t tuple_index() const { return op_.index; }

  absl::Span<HloComputation* const> called() const { return op_.called; }
  // Also a fusion's computation, and a sort's comparator.
  HloComputation* to_apply() const { return op_.called[0]; }
  HloComputation* while_condition() const { return op_.called[0]; }
  HloComputation* while_body() const { return op_.called[1]; }

  const Literal& literal() const { return As<Literal>(); }
  const Comparison& comparison() const { return As<Comparison>(); }
  const DotDimensions& dot() const { return As<DotDimensions>(); }
  const Convolution& convolution() const { return As<Convolution>(); }
  const Window& window() const { return As<Window>(); }  // reduce-window, select-and-scatter
  const IndexingDimensions& indexing() const { return As<IndexingDimensions>(); }
  const Padding& padding() const { return As<Padding>(); }
  const SliceBounds& slice() const { return As<SliceBounds>(); }
  const Fft& fft() const { return As<Fft>(); }
  const Sort& sort() const { return As<Sort>(); }
  const Scan& scan() const { return As<Scan>(); }
  const TopK& topk() const { return As<TopK>(); }
  RngAlgorithm rng_algorithm() const { return As<RngAlgorithm>(); }
  const ReducePrecision& reduce_precision() const { return As<ReducePrecision>(); }
  const Triangular& triangular() const { return As<Triangular>(); }
  const CustomCall& custom_call() const { return As<CustomCall>(); }
  FusionKind fusion_kind() const { return As<FusionKind>(); }
  const Collective& collective() const { return As<Collective>(); }

  // One for each operand slot that holds this instruction, in no particular order. Being the root
  // is no use.
  absl::Span<const HloUse> uses() const { return uses_; }
  InstructionSpan control_predecessors() const;
  InstructionSpan control_successors() const;

  HloComputation* parent() const { return parent_; }
  bool is_root() const;
  // Unique in the computation and below its id_limit(): an index for side tables.
  int32_t id() const { return id_; }
  // Neighbours in the computation's order; null at its ends.
  HloInstruction* next() const { return next_; }
  HloInstruction* previous() const { return previous_; }
  bool is_removed() const { return removed_; }

  // Unique in the computation after parsing and after HloModule::UniquifyNames.
  const std::string& name() const { return name_; }
  SourcePosition position() const { return position_; }
  const Annotations& annotations() const;

  void set_name(std::string name) { name_ = std::move(name); }
  void set_position(SourcePosition position) { position_ = position; }
  void set_annotations(Annotations annotations);
  // Takes the name, position and annotations of `origin`, so that messages point to it.
  void InheritFrom(const HloInstruction& origin);
  void set_shape(Shape shape) { op_.shape = std::move(shape); }
  void set_called(int64_t index, HloComputation* computation) { op_.called[index] = computation; }
  void SetOperand(int64_t index, HloInstruction* operand);
  // Becomes another operation, keeping its uses, place and name. Not to or from a parameter.
  void Reset(HloOp op);
  // Also as the root. A use by `replacement` itself stays.
  void ReplaceAllUsesWith(HloInstruction* replacement);
  void AddControlPredecessor(HloInstruction* predecessor);
  void DropControlEdges();

 private:
  friend class HloComputation;
  struct ControlEdges;

  HloInstruction(HloOp op, HloComputation* parent, int32_t id);
  template <typename T>
  const T& As() const {
    return op_.attributes.As<T>();
  }
  void AttachOperand(int32_t index);
  void DetachOperand(int32_t index);
  void AttachOperands();
  void DetachOperands();

  HloOp op_;
  absl::InlinedVector<HloUse, 2> uses_;
  absl::InlinedVector<int32_t, 4> use_slots_;  // Where each operand lists this among its uses.
  HloComputation* parent_;
  HloInstruction* previous_ = nullptr;
  HloInstruction* next_ = nullptr;
  int32_t id_;
  bool removed_ = false;
  SourcePosition position_;
  std::string name_;
  std::shared_ptr<const Annotations> annotations_;
  std::unique_ptr<ControlEdges> control_;
};

// Instructions come after their operands and control predecessors. The root need not be last.
class HloComputation {
 public:
  // Stays valid while instructions are added or removed, the current one included.
  struct Iterator {
    HloInstruction* current;
    HloInstruction* operator*() const { return current; }
    Iterator& operator++() {
      current->parent()->Prefetch(current->id() + kPrefetchDistance);
      do {
        current = current->next();
      } while (current != nullptr && current->is_removed());
      return *this;
    }
    bool operator==(const Iterator&) const = default;
  };
  struct Range {
    HloInstruction* first;
    Iterator begin() const { return {first}; }
    Iterator end() const { return {nullptr}; }
  };

  HloComputation(std::string name, HloModule* parent);
  HloComputation(const HloComputation&) = delete;
  HloComputation& operator=(const HloComputation&) = delete;
  ~HloComputation();

  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }
  HloModule* parent() const { return parent_; }
  HloInstruction* root() const { return root_; }
  void set_root(HloInstruction* root) { root_ = root; }
  // By number.
  InstructionSpan parameters() const { return parameters_; }
  HloInstruction* parameter(int64_t number) const { return parameters_[number]; }

  Range instructions() const { return {first_}; }
  std::vector<HloInstruction*> InstructionList() const;
  HloInstruction* last() const { return last_; }
  int64_t instruction_count() const { return count_; }
  int32_t id_limit() const { return static_cast<int32_t>(storage_.size()); }

  // At the end, or just before `before`, whose position in the text it then takes.
  HloInstruction* Add(HloOp op, HloInstruction* before = nullptr);
  HloInstruction* AddParameter(Shape shape);  // With the next number.
  // A copy of `original`, which may be in another computation. It has no control edges.
  HloInstruction* AddClone(const HloInstruction& original, InstructionSpan operands,
                           HloInstruction* before = nullptr);
  // `instruction` must have no uses. Its control predecessors pass to its control successors. It
  // can be read, without operands, until Compact.
  void Remove(HloInstruction* instruction);
  // Hands the uses and control edges of `old` to `replacement`, and removes `old`.
  void Replace(HloInstruction* old, HloInstruction* replacement);

  // Null for the end.
  void MoveBefore(HloInstruction* instruction, HloInstruction* before);
  // `order` lists every instruction once.
  void SetOrder(InstructionSpan order);
  // Puts operands and control predecessors first again, by moving them up, and otherwise keeps the
  // order. False for a cycle.
  bool RestoreOrder();
  // Frees removed instructions, and renumbers the ids in order from 0.
  void Compact();

 private:
  // Following the links of a long list waits for memory at every step. Ids mostly ascend along it,
  // so they tell what will be needed soon.
  static constexpr size_t kPrefetchDistance = 16;
  void Prefetch(size_t id) const;

  void Link(HloInstruction* instruction, HloInstruction* before);
  void Unlink(HloInstruction* instruction);

  std::string name_;
  HloModule* parent_;
  std::vector<std::unique_ptr<HloInstruction>> storage_;  // By id.
  std::vector<HloInstruction*> parameters_;
  HloInstruction* first_ = nullptr;
  HloInstruction* last_ = nullptr;
  HloInstruction* root_ = nullptr;
  int64_t count_ = 0;
};

// The caller may donate this part of a parameter to hold this part of the result.
struct InputOutputAlias {
  Dims output_index;
  int64_t parameter_number = 0;
  Dims parameter_index;
  bool must_alias = false;
};

// What the `HloModule` line and the tables after it say.
struct ModuleHeader {
  std::optional<int64_t> replica_count;
  std::optional<int64_t> num_partitions;
  bool is_scheduled = false;
  std::vector<InputOutputAlias> aliases;
  std::vector<std::pair<std::string, std::string>> others;  // Names and values, as written.
  std::string stack_frame_tables;                           // As written.
};

struct SourceText {
  std::string file_name;
  std::string text;
};

class HloModule {
 public:
  explicit HloModule(std::string name);
  HloModule(const HloModule&) = delete;
  HloModule& operator=(const HloModule&) = delete;
  ~HloModule();

  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }
  const ModuleHeader& header() const { return header_; }
  ModuleHeader& mutable_header() { return header_; }
  // Null for a module that was built. One from a proto has a file name and no text.
  const SourceText* source() const { return source_.get(); }
  void set_source(std::shared_ptr<const SourceText> source) { source_ = std::move(source); }

  HloComputation* entry() const { return entry_; }
  void set_entry(HloComputation* entry) { entry_ = entry; }
  // Those that the entry reaches, each after all that it calls. Walks the whole module.
  std::vector<HloComputation*> Computations() const;

  HloComputation* AddComputation(std::string name);
  // The copy calls the same computations as `original`.
  HloComputation* AddClone(const HloComputation& original);

  // Frees removed instructions, and the computations that the entry does not reach.
  void Compact();
  void UniquifyNames();

 private:
  std::string name_;
  ModuleHeader header_;
  std::shared_ptr<const SourceText> source_;
  std::vector<std::unique_ptr<HloComputation>> computations_;
  HloComputation* entry_ = nullptr;
};

// `error`, with its code, as a message that points into the text:
//   a.hlo:5:8: add "y": expected operands of one shape, found f32[4] and f32[16]
//     ROOT y = f32[16] add(x, g)
//          ^
// Without a text, it points to the program's own source, if the metadata names one.
absl::Status ErrorAt(const HloInstruction& instruction, const absl::Status& error);
absl::Status ErrorAt(const SourceText& source, SourcePosition position, const absl::Status& error);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_MODULE_H_
