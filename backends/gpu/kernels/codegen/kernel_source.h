// The text of one generated kernel, and small pieces to write it with.
//
// Only numbers and fixed words go into it, never a name from the module. It is placed in a
// namespace within `xl`, which the files in ../device/ fill.

#ifndef XLA_LIKE_BACKENDS_GPU_KERNELS_CODEGEN_KERNEL_SOURCE_H_
#define XLA_LIKE_BACKENDS_GPU_KERNELS_CODEGEN_KERNEL_SOURCE_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/substitute.h"
#include "xla_like/hlo/shape.h"

namespace xla_like::kernels::cuda {

inline constexpr int64_t kWarp = 32;
// The size of a block, unless a kernel has a reason for another.
inline constexpr int kThreads = 256;
// Enough to keep the memory of a large GPU busy.
inline constexpr int64_t kBusyThreads = 1 << 18;

// An address among a kernel's arguments.
struct Place {
  enum class Kind : uint8_t { kOperand, kResult, kScratch };

  static Place Operand(int64_t index) { return {Kind::kOperand, static_cast<int>(index)}; }
  static Place Result(int64_t index) { return {Kind::kResult, static_cast<int>(index)}; }
  Place operator+(int64_t bytes) const { return {kind, index, offset + bytes}; }
  bool operator==(const Place&) const = default;

  Kind kind = Kind::kScratch;
  int index = 0;
  int64_t offset = 0;
};

class KernelSource {
 public:
  // Appends a line or several, in the notation of absl::Substitute.
  template <typename... Values>
  void Add(absl::string_view format, const Values&... values) {
    absl::SubstituteAndAppend(&text_, format, values...);
    text_ += '\n';
  }

  void AddConstants(std::initializer_list<std::pair<absl::string_view, int64_t>> constants);
  // Defines `Index`, an unsigned type that holds twice `count`.
  void AddIndexType(int64_t count);
  // Defines `Run`, which is where the kernel starts. It has the arrays `p` and the launch's
  // `number`.
  void AddRun(absl::string_view statements);
  // Defines a `Run` that shares the blocks out between functions `Part0(p, block)`, `Part1`, ...,
  // and returns their total.
  int64_t AddRunOfParts(DimSpan blocks);
  // Defines `name0`, `name1`, ... as the coordinates of the row-major `position`, and lists them.
  std::vector<std::string> AddCoordinates(absl::string_view name, absl::string_view position,
                                          DimSpan dims);

  // An expression for the address, as a `char*`.
  std::string Address(const Place& place);

  const std::string& text() const { return text_; }
  const std::vector<Place>& places() const { return places_; }

 private:
  std::string text_;
  std::vector<Place> places_;
};

// The C++ type that holds an element in memory.
std::string StorageOf(ElementType type);

// The signed type for offsets up to `reach`.
absl::string_view OffsetType(int64_t reach);

// A sum of `coordinates` times `strides`, in an offset type.
std::string OffsetAt(absl::Span<const std::string> coordinates, DimSpan strides,
                     absl::string_view type);
// Expressions for the coordinates of a row-major `position`.
std::vector<std::string> CoordinatesOf(absl::string_view position, DimSpan dims);

// The least power of two that is at least `value`.
int64_t PowerOfTwoFor(int64_t value);

}  // namespace xla_like::kernels::cuda

#endif  // XLA_LIKE_BACKENDS_GPU_KERNELS_CODEGEN_KERNEL_SOURCE_H_
