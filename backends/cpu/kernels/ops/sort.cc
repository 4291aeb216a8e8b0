// Sort and top-k. Both order the positions along each line, stably, and then move the elements.

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "hwy/contrib/sort/vqsort.h"
#include "xla_like/backends/cpu/kernels/copy/index_walk.h"
#include "xla_like/backends/cpu/kernels/ops/array_set.h"
#include "xla_like/backends/cpu/kernels/ops/operations.h"

namespace xla_like::kernels {
namespace {

template <typename Record>
void SortRecords(Record* records, int64_t count, int64_t wanted) {
  constexpr int64_t kFew = 8;
  if (wanted <= kFew) return std::partial_sort(records, records + wanted, records + count);
  thread_local const hwy::Sorter sorter;
  sorter(records, count, hwy::SortAscending());
}

template <int64_t kWidth, typename Position>
void MoveElements(const std::byte* from, std::byte* to, int64_t stride, int64_t count,
                  const Position& position) {
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * stride * kWidth, from + position(i) * stride * kWidth, kWidth);
  }
}

// A record is one word or two. Its lowest bits are a position, and a key lies above them.
class SortKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& instruction, const Device* device) {
    is_topk_ = instruction.opcode() == HloOpcode::kTopK;
    const Shape& shape = instruction.operand(0)->shape();
    const int64_t dimension = is_topk_ ? shape.rank() - 1 : instruction.dimensions()[0];
    set_ = ArraySet(is_topk_ ? shape : instruction.shape());
    length_ = shape.dim(dimension);
    wanted_ = is_topk_ ? instruction.topk().k : length_;
    stride_ = RowMajorStrides(shape.dims())[dimension];
    lines_ = shape.element_count() / length_;

    Graph graph({lines_ / stride_, stride_, length_});
    std::vector<Element> elements;
    for (int32_t i = 0; i < set_.size(); ++i) {
      const int64_t width = set_.width(i);
      const Dims strides = {length_ * stride_ * width, width, stride_ * width};
      elements.push_back(
          LoadElement(graph, instruction.operand(i)->shape().type(), {i, 0, strides}));
    }
    const std::optional<SortKey> key =
        is_topk_ ? SortKey{SortKeyOf(elements[0]), instruction.topk().largest}
                 : FindKey(*instruction.to_apply(), graph, elements);
    if (key) {
      XL_RETURN_IF_ERROR(CompileRecords(graph, *key));
    } else {
      XL_ASSIGN_OR_RETURN(comparator_, ScalarFunction::Compile(*instruction.to_apply(), *device));
    }
    ReserveScratch(lines_ * length_ * words_ * sizeof(uint64_t));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    if (!comparator_)
      make_records_.Run({arguments.operands, &arguments.scratch, nullptr, arguments.workers});
    ParallelFor(arguments.workers, lines_, 32 * length_, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) SortLine(arguments, line);
    });
  }

 private:
  absl::Status CompileRecords(Graph& graph, const SortKey& key) {
    Expression bits = key.value.AsUnsigned();
    if (IsSigned(key.value.type)) bits = bits ^ bits.SignBit();
    if (key.descending) bits = ~bits;
    const bool is_short = length_ <= std::numeric_limits<uint32_t>::max();
    words_ = bits.type == ElementType::kU32 && is_short ? 1 : 2;
    bits = bits.To(ElementType::kU64);
    const Expression position = {&graph, graph.Index(bits.type, {.strides = {0, 0, 1}}), bits.type};
    const Dims strides = ByteStrides(graph.dims(), words_ * ByteWidth(bits.type));
    graph.AddStore((words_ == 1 ? bits << 32 | position : position).node, {.strides = strides});
    if (words_ == 2) graph.AddStore(bits.node, {.offset = sizeof(uint64_t), .strides = strides});
    XL_ASSIGN_OR_RETURN(make_records_, Program::Compile(graph));
    return absl::OkStatus();
  }

  // Merging stays within bounds whatever the comparator answers. Returns the sorted positions.
  const uint64_t* MergeSort(const ScalarFunction& comparator, const Arrays& line,
                            uint64_t* positions) const {
    const std::byte** elements = XL_STACK_ARRAY(const std::byte*, 2 * set_.size());
    const auto precedes = [&](int64_t first, int64_t second) {
      for (size_t i = 0; i < set_.size(); ++i) {
        elements[2 * i] = set_.Address(line + first * stride_, i);
        elements[2 * i + 1] = set_.Address(line + second * stride_, i);
      }
      std::byte answer;
      std::byte* const result = &answer;
      comparator.Apply(elements, &result, 1);
      return answer != std::byte{0};
    };
    uint64_t* spare = positions + length_;
    std::iota(positions, spare, 0);
    for (int64_t run = 1; run < length_; run *= 2, std::swap(positions, spare)) {
      for (int64_t start = 0; start < length_; start += 2 * run) {
        const uint64_t* middle = positions + std::min(start + run, length_);
        const uint64_t* end = positions + std::min(start + 2 * run, length_);
        std::merge<const uint64_t*>(positions + start, middle, middle, end, spare + start,
                                    precedes);
      }
    }
    return positions;
  }

  void SortLine(const KernelArguments& arguments, int64_t line) const {
    const int64_t outer = line / stride_, inner = line % stride_;
    const Arrays from = Arrays(arguments.operands) + (outer * length_ * stride_ + inner);
    const Arrays to = Arrays(arguments.results) + (outer * wanted_ * stride_ + inner);
    uint64_t* records = reinterpret_cast<uint64_t*>(arguments.scratch) + line * length_ * words_;
    const uint64_t* sorted = records;
    if (comparator_) {
      sorted = MergeSort(*comparator_, from, records);
    } else if (words_ == 1) {
      SortRecords(records, length_, wanted_);
    } else {
      SortRecords(reinterpret_cast<hwy::uint128_t*>(records), length_, wanted_);
    }
    const int64_t step = comparator_ ? 1 : words_;
    const uint64_t mask = words_ == 1 ? std::numeric_limits<uint32_t>::max() : ~uint64_t{0};
    const auto position = [=](int64_t i) { return static_cast<int64_t>(sorted[i * step] & mask); };
    for (size_t i = 0; i < set_.size(); ++i) {
      Move(set_.Address(from, i), set_.Address(to, i), set_.width(i), position);
    }
    if (!is_topk_) return;
    int32_t* indices = reinterpret_cast<int32_t*>(arguments.results[1]) + line * wanted_;
    for (int64_t i = 0; i < wanted_; ++i) indices[i] = static_cast<int32_t>(position(i));
  }

  template <typename Position>
  void Move(const std::byte* from, std::byte* to, int64_t width, const Position& position) const {
    if (width == 1) MoveElements<1>(from, to, stride_, wanted_, position);
    if (width == 2) MoveElements<2>(from, to, stride_, wanted_, position);
    if (width == 4) MoveElements<4>(from, to, stride_, wanted_, position);
    if (width == 8) MoveElements<8>(from, to, stride_, wanted_, position);
    if (width == 16) MoveElements<16>(from, to, stride_, wanted_, position);
  }

  ArraySet set_;
  bool is_topk_ = false;
  int64_t lines_ = 0, length_ = 0, wanted_ = 0, stride_ = 0;
  int64_t words_ = 2;
  Program make_records_;
  std::optional<ScalarFunction> comparator_;  // Only if there is no key.
};

}  // namespace

KernelOr CompileSort(const HloInstruction& sort, const Device& device) {
  return MakeKernel<SortKernel>(sort, &device);
}

KernelOr CompileTopK(const HloInstruction& topk) { return MakeKernel<SortKernel>(topk, nullptr); }

}  // namespace xla_like::kernels
