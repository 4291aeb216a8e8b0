// The value of a constant.

#ifndef XLA_LIKE_HLO_LITERAL_H_
#define XLA_LIKE_HLO_LITERAL_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "xla_like/hlo/shape.h"

namespace xla_like {

class Literal {
 public:
  Literal() = default;
  // All bytes zero.
  explicit Literal(const Shape& shape);
  // Converts `value` to `type`.
  static Literal Scalar(ElementType type, double value);

  const Shape& shape() const { return shape_; }

  // Row-major whatever the layout. The leaves of a tuple follow one another with no padding.
  absl::Span<const std::byte> bytes() const { return bytes_; }
  absl::Span<std::byte> mutable_bytes() { return absl::MakeSpan(bytes_); }

  // Elements of an array, by row-major position. GetInteger is for integers and pred; the others
  // are for any type, and use the real part of a complex number.
  int64_t GetInteger(int64_t index) const;
  double GetDouble(int64_t index) const;
  void SetInteger(int64_t index, int64_t value);
  void SetDouble(int64_t index, double value);

  // Whether this is an array with elements, all of the same bits.
  bool IsSplat() const;

  bool operator==(const Literal& other) const = default;

 private:
  Shape shape_;
  std::vector<std::byte> bytes_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_LITERAL_H_
