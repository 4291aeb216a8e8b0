// XLA's two counter-based generators, bit for bit. They are those of Salmon and others, "Parallel
// random numbers: as easy as 1, 2, 3". The first word of the state is the key.

#include <algorithm>
#include <array>
#include <cstring>

#include "xla_like/backends/cpu/kernels/elemental/element.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"
#include "xla_like/backends/cpu/kernels/tile/program.h"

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

class RandomBitsKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& generator) {
    const Shape& state = generator.operand(0)->shape();
    const Shape& shape = generator.shape().element(1);
    const bool is_philox = generator.rng_algorithm() != RngAlgorithm::kThreeFry;
    state_words_ = state.element_count();
    if (state.type() != ElementType::kU64 || state_words_ < 2 ||
        state_words_ > (is_philox ? 3 : 2)) {
      return Unimplemented("expected a state of u64[2], or for Philox u64[3], found ",
                           state.ToString());
    }
    const ElementType type = shape.type();
    if (!IsInteger(type) && !IsFloat(type))
      return Unimplemented("there are no random bits of ", ElementTypeName(type));

    const Dims dims = ArrangeResult(shape, is_philox);
    const int64_t values = (is_philox ? 4 : 2) / (BitWidth(type) == 64 ? 2 : 1);
    const Dims counters = {dims[0], (dims[1] + values - 1) / values, dims[2]};
    counters_ = Product(counters);
    if (counters_ == 0) return absl::OkStatus();
    const Dims strides = ByteStrides({dims[0], counters[1] * values, dims[2]}, ByteWidth(type));
    if (dims[1] % values != 0) {
      ReserveScratch(dims[0] * strides[0]);
      trim_ = StridedCopy(ByteWidth(type), dims, strides, ByteStrides(dims, ByteWidth(type)));
    }

    Graph graph(counters);
    const Words words = Generate(graph, is_philox);
    for (int64_t i = 0; i < values; ++i) {
      const Expression bits =
          BitWidth(type) < 64
              ? words[i]
              : words[2 * i].To(ElementType::kU64) | words[2 * i + 1].To(ElementType::kU64) << 32;
      StoreElement(ElementFromBits(type, bits),
                   {0, i * strides[1], {strides[0], strides[1] * values, strides[2]}});
    }
    XL_ASSIGN_OR_RETURN(program_, Program::Compile(graph));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    std::byte* bits = scratch_bytes() > 0 ? arguments.scratch : arguments.results[1];
    if (counters_ > 0) program_.Run({arguments.operands, &bits, nullptr, arguments.workers});
    trim_.Run(bits, arguments.results[1], arguments.workers);

    uint64_t state[3] = {};
    std::memcpy(state, arguments.operands[0], state_words_ * sizeof(uint64_t));
    state[1] += counters_;
    if (state[1] < counters_) ++state[2];
    std::memcpy(arguments.results[0], state, state_words_ * sizeof(uint64_t));
  }

 private:
  Words Generate(Graph& graph, bool is_philox) const {
    const auto word = [&](int64_t i) {
      return LoadElement(graph, ElementType::kU64, {0, i * 8, {0, 0, 0}}).real;
    };
    const Expression start = word(1);
    const NodeId position = graph.Index(start.type, {.strides = RowMajorStrides(graph.dims())});
    const Expression counter = start + Expression{&graph, position, start.type};
    if (!is_philox) return ThreeFry(word(0), counter);
    // With no third word, the key is also the upper half of the counter. A true mask is -1.
    return Philox(word(0), counter, word(state_words_ == 3 ? 2 : 0) - (counter < start));
  }

  Program program_;
  StridedCopy trim_;  // Drops the values that the last counters gave too many.
  int64_t state_words_ = 0;
  uint64_t counters_ = 0;
};

}  // namespace

KernelOr CompileRngBitGenerator(const HloInstruction& generator) {
  return MakeKernel<RandomBitsKernel>(generator);
}

}  // namespace xla_like::kernels
