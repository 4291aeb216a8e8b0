// Random integer programs, rich in what the passes look for, give the same results without them.

#include <algorithm>
#include <random>

#include "xla_like/hlo/builder.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/tests/passes/comparison.h"

namespace xla_like {
namespace {

using enum HloOpcode;

constexpr ElementType kType = ElementType::kS32;
constexpr DeviceGrid kGrid = {2, 1};
constexpr int64_t kMaxElements = 400;

class Generator {
 public:
  Generator(HloModule& module, std::mt19937& random)
      : module_(module), b_(module, "main", kGrid), random_(random) {}

  HloComputation* Entry() {
    for (int i = 0; i < 2; ++i) values_.push_back(b_.Parameter(Shape(kType, RandomDims(24))));
    Grow(30, /*may_loop=*/true);
    return *b_.Build(b_.Tuple({Pick(), Pick(), Pick(), values_.back()}));
  }

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  // Mostly the latest values, so that chains form.
  HloInstruction* Pick() { return Below(3) > 0 ? values_.back() : values_[Below(values_.size())]; }

  Dims RandomDims(int64_t count) {
    Dims dims(1 + Below(4), 1);
    for (int64_t factor = 2; count > 1; factor += count % factor != 0) {
      if (count % factor != 0) continue;
      dims[Below(dims.size())] *= factor;
      count /= factor;
    }
    return dims;
  }

  Dims Shuffled(int64_t count) {
    Dims order = IotaDims(count);
    std::ranges::shuffle(order, random_);
    return order;
  }

  HloInstruction* Scalar(int64_t value) { return b_.Splat(Shape::Scalar(kType), value); }

  // Some value of the same shape.
  HloInstruction* Like(const HloInstruction* x) {
    HloInstruction* other = values_[Below(values_.size())];
    if (other->shape().element_count() == x->shape().element_count()) {
      return b_.Reshape(other, x->shape().dims());
    }
    return Below(3) > 0 ? b_.Splat(x->shape(), Below(3) - 1)
                        : b_.Iota(x->shape(), Below(x->shape().rank()));
  }

  void Grow(int count, bool may_loop) {
    for (int i = 0; i < count; ++i) {
      HloInstruction* x = Pick();
      const int64_t dim = Below(x->shape().rank());
      const int64_t kind = Below(20);
      HloInstruction* y = kind < 7    ? Reshaped(x, dim)
                          : kind < 12 ? Sliced(x, dim)
                          : kind < 17 ? Computed(x, dim)
                          : kind < 19 ? Communicated(x, dim)
                          : may_loop  ? Looped(x)
                                      : x;
      const Shape& shape = y->shape();
      if (shape.rank() > 0 && shape.rank() <= 6 && shape.element_count() > 0 &&
          shape.element_count() <= kMaxElements) {
        values_.push_back(y);
      }
    }
  }

  HloInstruction* Reshaped(HloInstruction* x, int64_t dim) {
    const int64_t kind = Below(5);
    if (kind < 2) return b_.Transpose(x, Shuffled(x->shape().rank()));
    if (kind < 4) return b_.Reshape(x, RandomDims(x->shape().element_count()));
    Dims dims = x->shape().dims();
    dims.insert(dims.begin() + dim, 1 + Below(3));
    return b_.Broadcast(x, dims, OtherDims(dims.size(), {dim}));
  }

  HloInstruction* Sliced(HloInstruction* x, int64_t dim) {
    const Shape& shape = x->shape();
    SliceBounds bounds = {Dims(shape.rank()), shape.dims(), Dims(shape.rank(), 1)};
    bounds.starts[dim] = Below(shape.dim(dim));
    bounds.limits[dim] -= Below(shape.dim(dim) - bounds.starts[dim]);
    bounds.strides[dim] += Below(4) / 3;
    HloInstruction* part = b_.Op({.opcode = kSlice, .operands = {x}, .attributes = bounds});
    Instructions starts;
    for (int i = 0; i < shape.rank(); ++i) {
      starts.push_back(Below(2) == 0 ? Scalar(Below(5) - 1)
                                     : b_.Convert(b_.Op(kReplicaId, {}), kType));
    }
    Padding padding(shape.rank());
    padding[dim] = {Below(4) - 1, Below(3), Below(4) / 3};
    switch (Below(6)) {
      case 0:
        return b_.Concatenate({Like(x), part}, dim);
      case 1:
        return b_.Op({.opcode = kPad, .operands = {x, Scalar(5)}, .attributes = padding});
      case 2:
        return b_.DynamicSlice(x, starts, part->shape().dims());
      case 3:
        starts.insert(starts.begin(), {Like(x), part});
        return b_.Op(kDynamicUpdateSlice, starts);
      default:
        return part;
    }
  }

  HloInstruction* Computed(HloInstruction* x, int64_t dim) {
    constexpr HloOpcode kBinary[] = {kAdd, kSubtract, kMultiply, kAnd, kOr, kXor, kMaximum};
    switch (Below(7)) {
      case 0:
        return b_.Reduce(x, Scalar(0), {dim}, b_.Reducer(kAdd, kType));
      case 1:
        return b_.Dot(x, Like(x), {.lhs_contracting = {dim}, .rhs_contracting = {dim}});
      case 2:
        return b_.Op(kSelect, {b_.Compare(ComparisonDirection::kLt, Like(x), Like(x)), x, Like(x)});
      case 3:
        return b_.Op(kNegate, {x});
      default:
        return b_.Op(kBinary[Below(std::size(kBinary))], {x, Like(x)});
    }
  }

  HloInstruction* Communicated(HloInstruction* x, int64_t dim) {
    const int64_t size = x->shape().dim(dim);
    if (Below(3) == 0) return b_.AllGather(x, dim);
    HloInstruction* sum = b_.AllReduce(x, b_.Reducer(kAdd, kType));
    if (size % 2 != 0 || Below(2) == 0) return sum;
    Instructions starts(x->shape().rank(), Scalar(0));
    starts[dim] = b_.Op(
        kMultiply, {b_.Convert(b_.Op(kReplicaId, {}), kType), Scalar(size / 2 + Below(3) - 1)});
    return b_.DynamicSlice(sum, starts, x->shape().WithDim(dim, size / 2).dims());
  }

  // Each element of the state is passed on, swapped or computed anew.
  HloInstruction* Looped(HloInstruction* x) {
    HloInstruction* state = b_.Tuple({Scalar(0), x, Like(x), Like(x)});
    HloBuilder condition(module_, "condition");
    HloInstruction* count = condition.GetTupleElement(condition.Parameter(state->shape()), 0);
    HloInstruction* more = condition.Compare(ComparisonDirection::kLt, count,
                                             condition.Splat(count->shape(), Below(4)));
    Generator body(module_, random_);
    HloInstruction* parameter = body.b_.Parameter(state->shape());
    for (int i = 1; i < 4; ++i) body.values_.push_back(body.b_.GetTupleElement(parameter, i));
    body.Grow(8, /*may_loop=*/Below(4) == 0);
    Instructions next = {body.b_.Op(kAdd, {body.b_.GetTupleElement(parameter, 0), body.Scalar(1)})};
    for (int i = 0; i < 3; ++i) next.push_back(Below(2) == 0 ? body.values_[i] : body.Like(x));
    HloInstruction* y = body.values_.back();
    HloInstruction* total =
        body.b_.Reduce(y, body.Scalar(0), IotaDims(y->shape().rank()), b_.Reducer(kAdd, kType));
    next[1] = body.b_.Op(kAdd, {next[1], body.b_.Broadcast(total, x->shape().dims())});
    HloInstruction* loop =
        b_.While(state, *condition.Build(more), *body.b_.Build(body.b_.Tuple(next)));
    return b_.GetTupleElement(loop, 1 + Below(3));
  }

  HloModule& module_;
  HloBuilder b_;
  std::mt19937& random_;
  std::vector<HloInstruction*> values_;
};

// --gtest_repeat=N --gtest_shuffle tries other programs each time.
TEST(RandomProgramsTest, PassesChangeNoResult) {
  std::mt19937 random(GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed()
                                              : 0);
  for (int i = 0; i < 100; ++i) {
    HloModule module("random");
    module.mutable_header().replica_count = kGrid.replicas;
    module.set_entry(Generator(module, random).Entry());
    ASSERT_TRUE(SameResults(PrintModule(module), {.optimize = false}, {}));
  }
}

}  // namespace
}  // namespace xla_like
