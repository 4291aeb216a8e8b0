#include "xla_like/hlo/labelled/labelled_array.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"

namespace xla_like::labelled {
namespace {

using enum HloOpcode;

constexpr Label kPeers = -1;

Dims Without(Dims labels, DimSpan removed) {
  const auto is_removed = [&](Label label) { return absl::c_linear_search(removed, label); };
  labels.erase(std::remove_if(labels.begin(), labels.end(), is_removed), labels.end());
  return labels;
}

}  // namespace

LabelledArray LabelledArray::Scalar(HloBuilder& builder, ElementType type, double value) {
  return {builder, builder.Constant(Literal::Scalar(type, value)), {}};
}

LabelledArray LabelledArray::Iota(HloBuilder& builder, ElementType type, Label label,
                                  int64_t size) {
  return {builder, builder.Iota(Shape(type, {size}), 0), {label}};
}

HloInstruction* LabelledArray::value() { return unjoined_ ? Arrange(Order()).value_ : value_; }

int64_t LabelledArray::size(Label label) const {
  const Shape& shape = value_->shape();
  return shape.dim(PositionOf(label)) * (label == unjoined_ ? shape.dim(PositionOf(kPeers)) : 1);
}

int64_t LabelledArray::PositionOf(Label label) const {
  return std::ranges::find(labels_, label) - labels_.begin();
}

Dims LabelledArray::Order() const { return Without(labels_, {kPeers}); }

LabelledArray& LabelledArray::Arrange(DimSpan order) {
  Dims permutation, dims;
  for (const Label label : order) {
    dims.push_back(size(label));
    if (label == unjoined_) permutation.push_back(PositionOf(kPeers));
    permutation.push_back(PositionOf(label));
  }
  value_ = builder_->Reshape(builder_->Transpose(value_, permutation), dims);
  labels_ = Dims(order.begin(), order.end());
  unjoined_.reset();
  return *this;
}

LabelledArray& LabelledArray::MoveLast(DimSpan labels) {
  Dims order = Without(Order(), labels);
  order.insert(order.end(), labels.begin(), labels.end());
  return Arrange(order);
}

LabelledArray& LabelledArray::Rename(Label from, Label to) {
  labels_[PositionOf(from)] = to;
  if (unjoined_ == from) unjoined_ = to;
  return *this;
}

LabelledArray& LabelledArray::Split(Label outer, Label inner, int64_t inner_size) {
  Dims dims = value()->shape().dims();
  const int64_t position = PositionOf(outer);
  dims[position] /= inner_size;
  dims.insert(dims.begin() + position + 1, inner_size);
  labels_.insert(labels_.begin() + position + 1, inner);
  value_ = builder_->Reshape(value_, dims);
  return *this;
}

LabelledArray& LabelledArray::Merge(Label outer, Label inner) {
  const Dims merged = Without(Order(), {inner});
  const int64_t position = std::ranges::find(merged, outer) - merged.begin();
  Dims order = merged;
  order.insert(order.begin() + position + 1, inner);
  Dims dims = Arrange(order).value_->shape().dims();
  dims[position] *= dims[position + 1];
  dims.erase(dims.begin() + position + 1);
  value_ = builder_->Reshape(value_, dims);
  labels_ = merged;
  return *this;
}

LabelledArray& LabelledArray::Slice(Label label, int64_t start, int64_t limit) {
  if (start == 0 && limit == size(label)) return *this;
  Dims limits = value()->shape().dims(), starts(limits.size());
  starts[PositionOf(label)] = start;
  limits[PositionOf(label)] = limit;
  value_ = builder_->Slice(value_, starts, limits);
  return *this;
}

LabelledArray& LabelledArray::Pad(Label label, int64_t low, int64_t high) {
  if (low == 0 && high == 0) return *this;
  Padding padding(value()->shape().rank());
  padding[PositionOf(label)] = {low, high};
  value_ = builder_->Op({.opcode = kPad,
                         .operands = {value_, Scalar(*builder_, type(), 0).value_},
                         .attributes = std::move(padding)});
  return *this;
}

LabelledArray& LabelledArray::Resize(Label label, int64_t kept, int64_t size) {
  return Slice(label, 0, kept).Pad(label, 0, size - kept);
}

LabelledArray& LabelledArray::Reverse(Label label) {
  value_ =
      builder_->Op({.opcode = kReverse, .operands = {value()}, .dimensions = {PositionOf(label)}});
  return *this;
}

LabelledArray& LabelledArray::Append(Label label, LabelledArray tail) {
  HloInstruction* head = value();
  value_ = builder_->Concatenate({head, tail.Arrange(labels_).value_}, PositionOf(label));
  return *this;
}

LabelledArray& LabelledArray::Transform(FftType type, DimSpan labels, DimSpan lengths) {
  value_ = builder_->Op({.opcode = kFft,
                         .operands = {MoveLast(labels).value_},
                         .attributes = Fft{type, Dims(lengths.begin(), lengths.end())}});
  return *this;
}

LabelledArray& LabelledArray::Exchange(Label gathered, Label split, const Peers& peers) {
  if (peers.count == 1) return *this;
  const int64_t block = size(split) / peers.count;
  Arrange(Order()).Rename(split, kPeers).Split(kPeers, split, block);
  value_ = builder_->AllToAll(value_, PositionOf(kPeers), peers.groups);
  unjoined_ = gathered;
  return *this;
}

LabelledArray& LabelledArray::Convert(ElementType type) {
  value_ = builder_->Convert(value(), type);
  return *this;
}

LabelledArray& LabelledArray::Apply(HloOpcode opcode) {
  value_ = builder_->Op(opcode, {value()});
  return *this;
}

void LabelledArray::Align(LabelledArray& other) {
  Dims dims = value()->shape().dims();
  const Dims own = IotaDims(std::ssize(dims));
  for (const Label label : Without(other.Order(), labels_)) {
    labels_.push_back(label);
    dims.push_back(other.size(label));
  }
  value_ = builder_->Broadcast(value_, dims, own);
  Dims shared, mapping;
  for (const Label label : labels_) {
    if (!absl::c_linear_search(other.labels_, label)) continue;
    shared.push_back(label);
    mapping.push_back(PositionOf(label));
  }
  other = {*builder_, builder_->Broadcast(other.Arrange(shared).value_, dims, mapping), labels_};
}

LabelledArray& LabelledArray::Apply(HloOpcode opcode, LabelledArray other) {
  Align(other);
  value_ = builder_->Op(opcode, {value_, other.value_});
  return *this;
}

LabelledArray& LabelledArray::Apply(HloOpcode opcode, double other) {
  if (opcode == kMultiply && other == 1) return *this;
  return Apply(opcode, Scalar(*builder_, type(), other));
}

LabelledArray& LabelledArray::Compare(ComparisonDirection direction, double other) {
  HloInstruction* left = value();
  value_ = builder_->Compare(direction, left, builder_->Splat(left->shape(), other));
  return *this;
}

LabelledArray& LabelledArray::Where(LabelledArray keep, LabelledArray other) {
  Align(keep);
  Align(other);
  value_ = builder_->Op(kSelect, {keep.value_, value_, other.value_});
  return *this;
}

}  // namespace xla_like::labelled
