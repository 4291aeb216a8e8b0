// What came of running ranks.

#ifndef XLA_LIKE_TESTING_OUTCOME_H_
#define XLA_LIKE_TESTING_OUTCOME_H_

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iosfwd>
#include <iterator>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "xla_like/core/element_type.h"

namespace xla_like::test {

template <typename T>
concept ComplexNumber = requires(T value) {
  value.imag();
};
template <typename T>
concept Element = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || ComplexNumber<T>;
// A vector, array or span of numbers.
template <typename T>
concept Elements = requires(const T& values) {
  std::size(values);
}
&&!std::is_array_v<T> && Element<typename T::value_type> &&
    !std::is_same_v<typename T::value_type, char>;

template <Element T>
constexpr ElementType ElementTypeOf() {
  using enum ElementType;
  constexpr int kIndex = std::countr_zero(sizeof(T));
  if constexpr (ComplexNumber<T>) {
    return sizeof(T) == 8 ? kC64 : kC128;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? kF32 : kF64;
  } else if constexpr (std::is_same_v<T, bool>) {
    return kPred;
  } else {
    return ElementType(static_cast<int>(std::is_signed_v<T> ? kS8 : kU8) + kIndex);
  }
}

struct Array {
  // One-dimensional. Give `type` for numbers that hold its bits, such as uint16_t for bf16.
  template <Elements Container>
  static Array Of(const Container& values,
                  ElementType type = ElementTypeOf<typename Container::value_type>()) {
    using T = typename Container::value_type;
    Array array = {type, {}, std::string(std::size(values) * sizeof(T), 0)};
    array.dims = {std::ssize(array.bytes) / ByteWidth(type)};
    if constexpr (requires { values.data(); }) {
      std::copy_n(reinterpret_cast<const char*>(values.data()), array.bytes.size(),
                  array.bytes.data());
    } else {
      static_assert(sizeof(T) == 1, "Only std::vector<bool> may lack data().");
      std::copy(values.begin(), values.end(), array.bytes.data());
    }
    return array;
  }

  // The bytes, as elements of type T.
  template <typename T>
  std::vector<T> As() const {
    std::vector<T> values(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
    return values;
  }

  friend bool operator==(const Array&, const Array&) = default;

  ElementType type;
  std::vector<int64_t> dims;
  std::string bytes;  // Row-major.
};

// Each rank's status. That of a rank that died is DataLoss, and that of one which was stopped at
// the time limit is DeadlineExceeded.
struct [[nodiscard]] Outcome : std::vector<absl::Status> {
  Outcome() = default;
  // All of `num_ranks`, and at least one, end with `status`.
  Outcome(int num_ranks, const absl::Status& status);

  // An error that lists every rank that has one, but for those in `dead`.
  absl::Status status() const;
  bool IsDead(int rank) const;

  // By rank: the module's results, or what the rank passed to Rank::Return.
  std::vector<std::vector<Array>> results;
  // The ranks whose deaths were injected, ascending.
  std::vector<int> dead;
  // By rank, a line for each injected fault.
  std::vector<std::vector<std::string>> injected;
  // Of the injected faults, if there are any.
  std::optional<uint64_t> seed;
};

// How GoogleTest prints them.
void PrintTo(const Array& array, std::ostream* out);
void PrintTo(const Outcome& outcome, std::ostream* out);

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTING_OUTCOME_H_
