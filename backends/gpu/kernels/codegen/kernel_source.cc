#include "xla_like/backends/gpu/kernels/codegen/kernel_source.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "absl/strings/str_cat.h"

namespace xla_like::kernels::cuda {

void KernelSource::AddConstants(
    std::initializer_list<std::pair<absl::string_view, int64_t>> constants) {
  for (const auto& [name, value] : constants) {
    Add("static constexpr $0 $1 = $2;", OffsetType(value), name, value);
  }
}

void KernelSource::AddIndexType(int64_t count) { Add("using Index = u$0;", OffsetType(count)); }

void KernelSource::AddRun(absl::string_view statements) {
  Add("XL_INLINE void Run(Arrays p, int64 number) {\n$0\n}", statements);
}

int64_t KernelSource::AddRunOfParts(DimSpan blocks) {
  std::string statements;
  int64_t first = 0;
  for (size_t i = 0; i < blocks.size(); first += blocks[i++]) {
    if (i + 1 < blocks.size())
      absl::StrAppend(&statements, "if (blockIdx.x < ", first + blocks[i], ") ");
    absl::StrAppend(&statements, "return Part", i, "(p, blockIdx.x - ", first, ");\n");
  }
  AddRun(statements);
  return first;
}

std::vector<std::string> KernelSource::AddCoordinates(absl::string_view name,
                                                      absl::string_view position, DimSpan dims) {
  std::vector<std::string> coordinates = CoordinatesOf(position, dims);
  for (size_t i = 0; i < coordinates.size(); ++i) {
    Add("const Index $0$1 = $2;", name, i, coordinates[i]);
    coordinates[i] = absl::StrCat(name, i);
  }
  return coordinates;
}

std::string KernelSource::Address(const Place& place) {
  const size_t number = std::ranges::find(places_, place) - places_.begin();
  if (number == places_.size()) places_.push_back(place);
  return absl::StrCat("p[", number, "]");
}

std::string StorageOf(ElementType type) {
  if (type == ElementType::kF32) return "float";
  if (type == ElementType::kF64) return "double";
  if (IsComplex(type)) return type == ElementType::kC64 ? "Complex<float>" : "Complex<double>";
  return absl::StrCat(IsSigned(type) ? "int" : "uint", 8 * ByteWidth(type));
}

absl::string_view OffsetType(int64_t reach) {
  // The margin is for the threads that a last block has too many.
  constexpr int64_t kMargin = 1 << 24;
  return reach < std::numeric_limits<int32_t>::max() - kMargin ? "int32" : "int64";
}

std::string OffsetAt(absl::Span<const std::string> coordinates, DimSpan strides,
                     absl::string_view type) {
  std::string sum;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (strides[i] == 0 || coordinates[i] == "0") continue;
    absl::StrAppend(&sum, sum.empty() ? "(" : " + ", type, "(", coordinates[i], ") * ", strides[i]);
  }
  return sum.empty() ? "0" : sum + ")";
}

std::vector<std::string> CoordinatesOf(absl::string_view position, DimSpan dims) {
  const Dims strides = RowMajorStrides(dims);
  std::vector<std::string> coordinates(dims.size(), "0");
  bool is_outermost = true;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] <= 1 || strides[i] == 0) continue;
    coordinates[i] = absl::StrCat("(", position, ")");
    if (strides[i] > 1) absl::StrAppend(&coordinates[i], " / ", strides[i]);
    if (!std::exchange(is_outermost, false)) absl::StrAppend(&coordinates[i], " % ", dims[i]);
  }
  return coordinates;
}

int64_t PowerOfTwoFor(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

}  // namespace xla_like::kernels::cuda
