#include "xla_like/backends/common/elemental/random_bits.h"

#include <algorithm>
#include <array>
#include <vector>

#include "xla_like/backends/common/array_layout.h"
#include "xla_like/backends/common/elemental/element.h"
#include "xla_like/core/status.h"

namespace xla_like::kernels {
namespace {

using Words = std::vector<Expression>;

Expression Low(Expression wide) { return wide.To(ElementType::kU32); }
Expression High(Expression wide) { return Low(wide >> 32); }

Words ThreeFry(Expression key, Expression counter) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  const std::array keys = {Low(key), High(key), Low(key) ^ High(key) ^ 0x1BD11BDA};
  Expression x = Low(counter) + keys[0], y = High(counter) + keys[1];
  for (int stage = 1; stage <= 5; ++stage) {
    for (const int rotation : kRotations[(stage - 1) % 2]) {
      x = x + y;
      y = x ^ (y << rotation | y >> (32 - rotation));
    }
    x = x + keys[stage % 3];
    y = y + (keys[(stage + 1) % 3] + stage);
  }
  return {x, y};
}

Words Philox(Expression key, Expression counter, Expression counter_high) {
  Words x = {Low(counter), High(counter), Low(counter_high), High(counter_high)};
  Expression first_key = Low(key), second_key = High(key);
  const Expression first = x[0].WithBits(0xD2511F53), second = x[0].WithBits(0xCD9E8D57);
  for (int round = 0; round < 10; ++round) {
    x = {Apply(LaneOp::kMultiplyHigh, x[2], second) ^ x[1] ^ first_key, x[2] * second,
         Apply(LaneOp::kMultiplyHigh, x[0], first) ^ x[3] ^ second_key, x[0] * first};
    first_key = first_key + 0x9E3779B9;
    second_key = second_key + 0xBB67AE85;
  }
  return x;
}

// The result as three dimensions. The values of one counter are neighbours in the middle one.
Dims ArrangeResult(const Shape& shape, bool is_philox) {
  if (is_philox || shape.rank() == 0 || BitWidth(shape.type()) == 64) {
    return {1, shape.element_count(), 1};
  }
  const Dims& dims = shape.dims();
  auto halved = std::find_if(dims.begin(), dims.end(), [](int64_t size) { return size % 2 == 0; });
  if (halved == dims.end()) halved = std::max_element(dims.begin(), dims.end());
  return {Product(Dims(dims.begin(), halved)), *halved, Product(Dims(halved + 1, dims.end()))};
}

Expression StateWord(Graph& graph, int64_t word) {
  const Dims strides(graph.dims().size(), 0);
  return LoadElement(graph, ElementType::kU64, {0, word * 8, strides}).real;
}

Words Generate(Graph& graph, bool is_philox, int64_t state_words) {
  const Expression key = StateWord(graph, 0), start = StateWord(graph, 1);
  const NodeId position = graph.Index(start.type, {.strides = RowMajorStrides(graph.dims())});
  const Expression counter = start + Expression{&graph, position, start.type};
  if (!is_philox) return ThreeFry(key, counter);
  // With no third word, the key is also the upper half of the counter. A true mask is -1.
  return Philox(key, counter, (state_words == 3 ? StateWord(graph, 2) : key) - (counter < start));
}

void AdvanceState(Graph& graph, int64_t state_words, int64_t counters) {
  const Expression start = StateWord(graph, 1);
  const Expression end = start + start.WithBits(counters);
  graph.AddStore(StateWord(graph, 0).node, {.offset = 0});
  graph.AddStore(end.node, {.offset = 8});
  if (state_words == 3) graph.AddStore((StateWord(graph, 2) - (end < start)).node, {.offset = 16});
}

}  // namespace

absl::StatusOr<RandomBits> EmitRandomBits(const HloInstruction& generator) {
  const Shape& state = generator.operand(0)->shape();
  const Shape& shape = generator.shape().element(1);
  const bool is_philox = generator.rng_algorithm() != RngAlgorithm::kThreeFry;
  const int64_t state_words = state.element_count();
  if (state.type() != ElementType::kU64 || state_words < 2 || state_words > (is_philox ? 3 : 2)) {
    return Unimplemented("expected a state of u64[2], or for Philox u64[3], found ",
                         state.ToString());
  }
  const ElementType type = shape.type();
  if (!IsInteger(type) && !IsFloat(type))
    return Unimplemented("there are no random bits of ", ElementTypeName(type));

  const Dims dims = ArrangeResult(shape, is_philox);
  const int64_t values = (is_philox ? 4 : 2) / (BitWidth(type) == 64 ? 2 : 1);
  const Dims counters = {dims[0], (dims[1] + values - 1) / values, dims[2]};
  const Dims strides = ByteStrides({dims[0], counters[1] * values, dims[2]}, ByteWidth(type));
  RandomBits random = {.bits = Graph(counters), .trim = Graph(dims)};
  AdvanceState(random.next_state, state_words, Product(counters));

  const Words words = Generate(random.bits, is_philox, state_words);
  for (int64_t i = 0; i < values; ++i) {
    const Expression bits = BitWidth(type) < 64 ? words[i]
                                                : words[2 * i].To(ElementType::kU64) |
                                                      words[2 * i + 1].To(ElementType::kU64) << 32;
    StoreElement(ElementFromBits(type, bits),
                 {0, i * strides[1], {strides[0], strides[1] * values, strides[2]}});
  }
  if (dims[1] % values != 0) {
    random.scratch_bytes = dims[0] * strides[0];
    random.trim.AddStore(random.trim.Load(type, {.strides = strides}),
                         {.strides = ByteStrides(dims, ByteWidth(type))});
  }
  return random;
}

}  // namespace xla_like::kernels
