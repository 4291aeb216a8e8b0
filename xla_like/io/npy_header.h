// The header of a NumPy .npy file.

#ifndef XLA_LIKE_IO_NPY_HEADER_H_
#define XLA_LIKE_IO_NPY_HEADER_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "xla_like/hlo/shape.h"
#include "xla_like/io/file.h"

namespace xla_like {

// Whether NumPy lacks the type.
constexpr bool IsFromMlDtypes(ElementType type) {
  return BitWidth(type) < 8 || (IsNarrowFloat(type) && type != ElementType::kF16);
}

struct NpyHeader {
  std::string descr;  // Such as "<f4".
  bool fortran_order = false;
  Dims dims;
  int64_t data_offset = 0;

  bool big_endian() const { return descr.starts_with('>'); }
  // NumPy has no name for most of ml_dtypes' types, so raw bytes of the right width stand for them.
  bool Holds(ElementType type) const;
  // "f32[2,3]", or "'<V1'[2,3]" when the descr does not name one element type.
  std::string ShapeText() const;
};

// Reads versions 1 to 3.
absl::StatusOr<NpyHeader> ReadNpyHeader(const File& file);

// The bytes before a row-major array, as NumPy writes them with ml_dtypes.
std::string FormatNpyHeader(const Shape& shape);

}  // namespace xla_like

#endif  // XLA_LIKE_IO_NPY_HEADER_H_
