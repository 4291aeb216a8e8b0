// An HLO array whose dimensions go by labels, so that a program need not track their order.

#ifndef XLA_LIKE_HLO_LABELLED_LABELLED_ARRAY_H_
#define XLA_LIKE_HLO_LABELLED_LABELLED_ARRAY_H_

#include <cstdint>
#include <optional>

#include "xla_like/hlo/builder.h"

namespace xla_like::labelled {

// Any number from 0 up.
using Label = int64_t;

// Who takes part in an exchange.
struct Peers {
  int64_t count = 1;
  Collective groups;
};

// Methods add instructions, none where nothing would change, and make this the new value.
class LabelledArray {
 public:
  LabelledArray(HloBuilder& builder, HloInstruction* value, Dims labels)
      : builder_(&builder), value_(value), labels_(std::move(labels)) {}

  static LabelledArray Scalar(HloBuilder& builder, ElementType type, double value);
  // 0, 1, ..., `size` - 1.
  static LabelledArray Iota(HloBuilder& builder, ElementType type, Label label, int64_t size);

  HloBuilder& builder() const { return *builder_; }
  HloInstruction* value();
  ElementType type() const { return value_->shape().type(); }
  int64_t size(Label label) const;

  LabelledArray& Arrange(DimSpan order);
  LabelledArray& MoveLast(DimSpan labels);
  LabelledArray& Rename(Label from, Label to);
  // `outer` keeps its place, and `inner` follows it with this size.
  LabelledArray& Split(Label outer, Label inner, int64_t inner_size);
  // The result is called `outer`.
  LabelledArray& Merge(Label outer, Label inner);

  LabelledArray& Slice(Label label, int64_t start, int64_t limit);
  LabelledArray& Pad(Label label, int64_t low, int64_t high);
  // Keeps the first `kept` elements, and adds zeros up to `size`.
  LabelledArray& Resize(Label label, int64_t kept, int64_t size);
  LabelledArray& Reverse(Label label);
  LabelledArray& Append(Label label, LabelledArray tail);

  // Over 1 to 3 dimensions, which end up last.
  LabelledArray& Transform(FftType type, DimSpan labels, DimSpan lengths);
  // An all-to-all: the peers' blocks of `gathered` are joined, and `split`, whose size their
  // number divides, is dealt out.
  LabelledArray& Exchange(Label gathered, Label split, const Peers& peers);

  LabelledArray& Convert(ElementType type);
  LabelledArray& Apply(HloOpcode opcode);
  // These broadcast both sides to all their labels.
  LabelledArray& Apply(HloOpcode opcode, LabelledArray other);
  LabelledArray& Apply(HloOpcode opcode, double other);
  LabelledArray& Compare(ComparisonDirection direction, double other);
  // Where `keep` is false, takes `other`.
  LabelledArray& Where(LabelledArray keep, LabelledArray other);

 private:
  int64_t PositionOf(Label label) const;
  // Without the peers' dimension.
  Dims Order() const;
  // Broadcasts both to the same labels.
  void Align(LabelledArray& other);

  HloBuilder* builder_;
  HloInstruction* value_;
  Dims labels_;
  // After an exchange, the blocks of this label lie along a dimension of their own. Joining them
  // waits until the next order is known, so that one transpose does both.
  std::optional<Label> unjoined_;
};

}  // namespace xla_like::labelled

#endif  // XLA_LIKE_HLO_LABELLED_LABELLED_ARRAY_H_
