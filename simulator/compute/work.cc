#include "xla_like/simulator/compute/work.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"

namespace xla_like::simulator {
namespace {

using enum HloOpcode;

const Shape& FirstArray(const Shape& shape) {
  return shape.is_tuple() && !shape.elements().empty() ? FirstArray(shape.element(0)) : shape;
}

// In elements of 4 bytes.
double Lanes(const Shape& shape) {
  const Shape& array = FirstArray(shape);
  return array.is_array() ? array.element_count() * std::max(1.0, ByteWidth(array.type()) / 4.0)
                          : 0;
}

double SizeOf(const Shape& shape, DimSpan dimensions) {
  return Product(SelectDims(shape.dims(), dimensions));
}

double WindowSize(const Window& window) {
  double size = 1;
  for (const WindowDimension& dimension : window) size *= dimension.size;
  return size;
}

// The instructions of a reducer or comparator that do something.
double StepsIn(const HloComputation& computation) {
  double count = 0;
  for (const HloInstruction* instruction : computation.instructions()) {
    count += ClassOf(instruction->opcode()) != OpcodeClass::kStructural;
  }
  return std::max(1.0, count);
}

void AddElementwise(const HloInstruction& instruction, Work& work) {
  const double lanes = std::max(Lanes(instruction.shape()), Lanes(instruction.operand(0)->shape()));
  switch (instruction.opcode()) {
    // clang-format off
    case kDivide: case kRemainder: case kRsqrt: case kSqrt:
      work.divide += lanes;
      break;
    case kAcos: case kAcosh: case kAsin: case kAsinh: case kAtan2: case kAtanh: case kCbrt:
    case kCos: case kCosh: case kErf: case kExp: case kExp2: case kExpm1: case kLog: case kLog1p:
    case kLog2: case kLogistic: case kPower: case kSin: case kSinh: case kTan: case kTanh:
      work.function += lanes;
      break;
    // clang-format on
    case kMultiply:
      work.simple += IsComplex(instruction.shape().type()) ? 3 * lanes : lanes;
      break;
    default:
      work.simple += lanes;
  }
}

MatrixProduct ProductOfDot(const HloInstruction& dot) {
  const Shape &lhs = dot.operand(0)->shape(), &rhs = dot.operand(1)->shape();
  const DotDimensions& numbers = dot.dot();
  return {BitWidth(lhs.type()) < BitWidth(rhs.type()) ? rhs.type() : lhs.type(),
          SizeOf(lhs, numbers.lhs_batch),
          SizeOf(lhs, OtherDims(lhs.rank(), numbers.lhs_batch, numbers.lhs_contracting)),
          SizeOf(lhs, numbers.lhs_contracting),
          SizeOf(rhs, OtherDims(rhs.rank(), numbers.rhs_batch, numbers.rhs_contracting))};
}

// A row for each position of the window, and a column for each output feature of a group.
MatrixProduct ProductOfConvolution(const HloInstruction& instruction) {
  const Convolution& numbers = instruction.convolution();
  const Shape &kernel = instruction.operand(1)->shape(), &result = instruction.shape();
  const double groups = numbers.feature_group_count * numbers.batch_group_count;
  return {kernel.type(), groups,
          result.dim(numbers.output_batch) * SizeOf(result, numbers.output_spatial),
          kernel.dim(numbers.kernel_input_feature) * WindowSize(numbers.window),
          result.dim(numbers.output_feature) / groups};
}

// `share` times the products that multiplying the matrices by square ones would take.
void AddFactorization(const Shape& matrices, double side, double share, Work& work) {
  if (matrices.element_count() == 0) return;
  work.products.push_back({matrices.type(), share, matrices.element_count() / side, side, side});
}

void AddCustomCall(const HloInstruction& call, Work& work) {
  const std::string& target = call.custom_call().target;
  if (absl::StrContains(target, "gamma")) {
    work.function += 4 * Lanes(call.shape());
  } else if (absl::StartsWith(target, "lapack_") && call.operand_count() > 0 &&
             call.operand(0)->shape().rank() >= 2) {
    const Shape& shape = call.operand(0)->shape();
    const bool iterates = absl::StrContains(target, "evd") || absl::StrContains(target, "sdd");
    AddFactorization(shape, std::min(shape.dims().back(), shape.dim(shape.rank() - 2)),
                     iterates ? 5 : 0.5, work);
  } else {
    work.unknown = &call;
  }
}

void AddFft(const HloInstruction& instruction, Work& work) {
  const FftType type = instruction.fft().type;
  const Shape& signal = (type == FftType::kRfft ? *instruction.operand(0) : instruction).shape();
  work.fft_axes += static_cast<int>(instruction.fft().length.size());
  // A complex number is two lanes.
  work.fft +=
      2.5 * Lanes(signal) * std::log2(std::max<double>(1, Product(instruction.fft().length)));
}

void AddReduce(const HloInstruction& reduce, Work& work) {
  const Shape& input = reduce.operand(0)->shape();
  const double steps = StepsIn(*reduce.to_apply());
  work.reduce += Lanes(input) * steps;
  if (std::ranges::count(reduce.dimensions(), input.rank() - 1) > 0) {
    work.row += FirstArray(reduce.shape()).element_count() * steps;
  }
}

void AddSort(const HloInstruction& instruction, double kept, double arrays, Work& work) {
  work.sort += instruction.operand(0)->shape().element_count() * std::log2(1 + kept) * arrays;
}

double IndexCount(const HloInstruction& instruction, const Shape& indices) {
  return SizeOf(indices, OtherDims(indices.rank(), {instruction.indexing().index_vector_dim}));
}

void AddWork(const HloInstruction& instruction, Work& work) {
  if (IsElementwise(instruction.opcode())) return AddElementwise(instruction, work);
  const Shape& shape = instruction.shape();
  const auto operand = [&](int index) -> const Shape& {
    return instruction.operand(index)->shape();
  };
  switch (instruction.opcode()) {
    case kFusion:
      for (const HloInstruction* member : instruction.to_apply()->instructions()) {
        AddWork(*member, work);
      }
      break;
    case kDot:
      return work.products.push_back(ProductOfDot(instruction));
    case kConvolution:
      return work.products.push_back(ProductOfConvolution(instruction));
    case kCholesky:
      return AddFactorization(shape, shape.dims().back(), 1.0 / 6, work);
    case kTriangularSolve:
      return AddFactorization(shape, operand(0).dims().back(), 0.5, work);
    case kCustomCall:
      return AddCustomCall(instruction, work);
    case kFft:
      return AddFft(instruction, work);
    case kReduce:
      return AddReduce(instruction, work);
    case kSort:
      return AddSort(instruction, operand(0).dim(instruction.dimensions()[0]),
                     instruction.operand_count(), work);
    case kTopK:
      return AddSort(instruction, instruction.topk().k, 1, work);
    case kReduceWindow:
      work.window +=
          Lanes(shape) * WindowSize(instruction.window()) * StepsIn(*instruction.to_apply());
      break;
    case kSelectAndScatter:
      work.window += Lanes(operand(1)) * (WindowSize(instruction.window()) + 1);
      break;
    case kGather:
      work.index += IndexCount(instruction, operand(1));
      break;
    case kScatter:
      work.index += IndexCount(instruction, operand(instruction.operand_count() / 2));
      work.simple += Lanes(instruction.operands().back()->shape());
      break;
    case kMap:
      work.simple += Lanes(shape) * StepsIn(*instruction.to_apply());
      break;
    case kIota:
      work.simple += Lanes(shape);
      break;
    case kRngBitGenerator:
      work.random += shape.byte_size() / 4.0;
      break;
    case kTranspose:
      if (shape.rank() > 1 && instruction.dimensions().back() != shape.rank() - 1) {
        work.transpose += Lanes(shape);
      }
      break;
    default:
      break;
  }
}

// Of the operand of one instruction that is not a fusion.
double BytesUsed(const HloInstruction& user, int operand) {
  const HloOpcode opcode = user.opcode();
  if (operand == 0 && (opcode == kSlice || opcode == kDynamicSlice || opcode == kGather)) {
    return user.shape().byte_size();
  }
  if (operand == UpdateOf(user).operand) return opcode == kScatter ? UpdateOf(user).bytes : 0;
  return user.operand(operand)->shape().byte_size();
}

}  // namespace

double Work::operations() const {
  double total = simple + divide + function + reduce + window + sort + fft + random;
  for (const MatrixProduct& product : products) total += product.operations();
  return total;
}

Work CountWork(const HloInstruction& instruction) {
  Work work;
  AddWork(instruction, work);
  return work;
}

double BytesRead(const HloInstruction& instruction, int operand) {
  double bytes = 0;
  if (instruction.opcode() == kFusion) {
    for (const HloUse& use : instruction.to_apply()->parameter(operand)->uses()) {
      bytes += BytesUsed(*use.user, use.operand_index);
    }
  } else {
    bytes = BytesUsed(instruction, operand);
  }
  return std::min<double>(bytes, instruction.operand(operand)->shape().byte_size());
}

Update UpdateOf(const HloInstruction& instruction) {
  const bool fused = instruction.opcode() == kFusion;
  const HloInstruction& root = fused ? *instruction.to_apply()->root() : instruction;
  const bool updates = root.opcode() == kDynamicUpdateSlice || root.opcode() == kScatter;
  if (!updates || !root.shape().is_array()) return {};
  if (fused && root.operand(0)->opcode() != kParameter) return {};
  return {
      fused ? static_cast<int>(root.operand(0)->parameter_number()) : 0,
      static_cast<double>(root.operand(root.opcode() == kScatter ? 2 : 1)->shape().byte_size())};
}

}  // namespace xla_like::simulator
