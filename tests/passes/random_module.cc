#include "tests/passes/random_module.h"

#include <algorithm>
#include <random>

#include "xla_like/hlo/builder.h"
#include "xla_like/hlo/printer.h"

namespace xla_like {
namespace {

using enum HloOpcode;

constexpr ElementType kType = ElementType::kS32;
constexpr int64_t kMaxElements = 400;

class Generator {
 public:
  Generator(HloModule& module, DeviceGrid grid, std::mt19937& random)
      : module_(module), grid_(grid), b_(module, "main", grid), random_(random) {}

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
                          : kind < 16 ? Computed(x, dim)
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
      starts.push_back(Below(2) == 0 ? Scalar(Below(5) - 1) : OwnId(grid_.replicas == 1));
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

  HloInstruction* OwnId(bool partition) {
    return b_.Convert(b_.Op(partition ? kPartitionId : kReplicaId, {}), kType);
  }

  // Among the replicas, or among the partitions, now and then in another order than theirs.
  HloInstruction* Communicated(HloInstruction* x, int64_t dim) {
    const bool partitions = grid_.replicas == 1 || (grid_.partitions > 1 && Below(2) == 0);
    const int64_t ranks = partitions ? grid_.partitions : grid_.replicas;
    const Dims order = Below(3) == 0 ? Shuffled(ranks) : IotaDims(ranks);
    const int64_t size = x->shape().dim(dim), kind = Below(7);
    const bool divides = size % ranks == 0;
    const Collective groups = Groups(order, partitions, /*global=*/partitions && kind > 1);
    if (kind == 0) return Permuted(x, order, groups.channel_id);
    if (kind == 1) return divides ? b_.AllToAll(x, dim, groups) : x;
    if (kind == 2) return b_.AllGather(x, dim, groups);
    HloComputation* reducer = b_.Reducer(Below(4) == 0 ? kMaximum : kAdd, kType);
    if (kind == 3 && divides) return b_.ReduceScatter(x, dim, reducer, groups);
    HloInstruction* sum = b_.AllReduce(x, reducer, groups);
    if (!divides || Below(2) == 0) return sum;
    Instructions starts(x->shape().rank(), Scalar(0));
    starts[dim] = b_.Op(kMultiply, {OwnId(partitions), Scalar(size / ranks + Below(3) - 1)});
    return b_.DynamicSlice(sum, starts, x->shape().WithDim(dim, size / ranks).dims());
  }

  Collective Groups(const Dims& order, bool partitions, bool global) const {
    IdLists lists(global ? grid_.replicas : 1);
    for (int replica = 0; replica < lists.size(); ++replica) {
      for (const int64_t id : order) lists[replica].push_back(replica * grid_.partitions + id);
    }
    Collective groups = {.use_global_device_ids = global,
                         .replica_groups = std::make_shared<const IdLists>(std::move(lists))};
    if (partitions) groups.channel_id = 1;
    return groups;
  }

  HloInstruction* Permuted(HloInstruction* x, const Dims& order, std::optional<int64_t> channel) {
    Collective pairs = {.channel_id = channel};
    for (size_t i = Below(2); i < order.size(); ++i) {
      pairs.source_target_pairs.emplace_back(order[i], order[(i + 1) % order.size()]);
    }
    return b_.Op({.opcode = kCollectivePermute, .operands = {x}, .attributes = pairs});
  }

  // Each element of the state is passed on, swapped or computed anew.
  HloInstruction* Looped(HloInstruction* x) {
    HloInstruction* state = b_.Tuple({Scalar(0), x, Like(x), Like(x)});
    HloBuilder condition(module_, "condition");
    HloInstruction* count = condition.GetTupleElement(condition.Parameter(state->shape()), 0);
    HloInstruction* more = condition.Compare(ComparisonDirection::kLt, count,
                                             condition.Splat(count->shape(), Below(4)));
    Generator body(module_, grid_, random_);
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
  const DeviceGrid grid_;
  HloBuilder b_;
  std::mt19937& random_;
  std::vector<HloInstruction*> values_;
};

}  // namespace

std::string RandomModuleText(uint32_t seed) {
  constexpr DeviceGrid kGrids[] = {{2, 1}, {1, 2}, {3, 1}, {2, 2}, {1, 4}};
  const DeviceGrid grid = kGrids[seed % std::size(kGrids)];
  std::mt19937 random(seed);
  HloModule module("random");
  module.mutable_header().replica_count = grid.replicas;
  module.mutable_header().num_partitions = grid.partitions;
  module.set_entry(Generator(module, grid, random).Entry());
  return PrintModule(module);
}

}  // namespace xla_like
