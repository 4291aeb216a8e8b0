// The attributes that are particular to an opcode. Fields have XLA's names and meanings.

#ifndef XLA_LIKE_HLO_ATTRIBUTES_H_
#define XLA_LIKE_HLO_ATTRIBUTES_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "xla_like/hlo/literal.h"
#include "xla_like/hlo/shape.h"

namespace xla_like {

enum class ComparisonDirection : uint8_t { kEq, kNe, kGe, kGt, kLe, kLt };

struct Comparison {
  ComparisonDirection direction = ComparisonDirection::kEq;
  // -NaN < -Inf < ... < -0 < +0 < ... < +Inf < +NaN. Signedness is that of the operands' type.
  bool total_order = false;
  bool operator==(const Comparison&) const = default;
};

// The operands of a dot or a convolution may have other element types than its result.
struct DotDimensions {
  Dims lhs_batch, rhs_batch, lhs_contracting, rhs_contracting;
  bool operator==(const DotDimensions&) const = default;
};

struct WindowDimension {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t padding_low = 0;  // Padding may be negative.
  int64_t padding_high = 0;
  int64_t base_dilation = 1;    // lhs_dilate
  int64_t window_dilation = 1;  // rhs_dilate
  bool reversal = false;
  bool operator==(const WindowDimension&) const = default;
};
using Window = std::vector<WindowDimension>;

struct Convolution {
  Window window;  // One for each spatial dimension.
  int64_t input_batch = 0, input_feature = 0;
  int64_t kernel_input_feature = 0, kernel_output_feature = 0;
  int64_t output_batch = 0, output_feature = 0;
  Dims input_spatial, kernel_spatial, output_spatial;
  int64_t feature_group_count = 1, batch_group_count = 1;
  bool operator==(const Convolution&) const = default;
};

// Of a gather or a scatter. The comments give each one's names for a field.
struct IndexingDimensions {
  Dims window_dims;            // offset_dims; update_window_dims
  Dims collapsed_dims;         // collapsed_slice_dims; inserted_window_dims
  Dims index_map;              // start_index_map; scatter_dims_to_operand_dims
  Dims operand_batching_dims;  // operand_batching_dims; input_batching_dims
  Dims indices_batching_dims;  // start_indices_batching_dims; scatter_indices_batching_dims
  int64_t index_vector_dim = 0;
  Dims slice_sizes;  // Gather only.
  bool indices_are_sorted = false;
  bool unique_indices = false;  // Scatter only.
  bool operator==(const IndexingDimensions&) const = default;
};

struct PaddingDimension {
  int64_t low = 0, high = 0;  // May be negative.
  int64_t interior = 0;
  bool operator==(const PaddingDimension&) const = default;
};
using Padding = std::vector<PaddingDimension>;

struct SliceBounds {
  Dims starts, limits, strides;
  bool operator==(const SliceBounds&) const = default;
};

enum class FftType : uint8_t { kFft, kIfft, kRfft, kIrfft };

constexpr bool IsInverse(FftType type) { return type == FftType::kIfft || type == FftType::kIrfft; }
constexpr bool IsReal(FftType type) { return type == FftType::kRfft || type == FftType::kIrfft; }

struct Fft {
  FftType type = FftType::kFft;
  Dims length;
  bool operator==(const Fft&) const = default;
};

struct Sort {
  bool is_stable = false;
  bool operator==(const Sort&) const = default;
};

enum class Associativity : uint8_t { kUnknown, kAssociative, kNotAssociative };

// The operands are the inputs and then the first carries. The computation maps one slice of each
// input and the carries to one slice of each output and the next carries. The result is the outputs
// and then the last carries.
struct Scan {
  int64_t num_carries = 0;
  bool is_reverse = false;
  Associativity associativity = Associativity::kUnknown;
  bool operator==(const Scan&) const = default;
};

// Along the last dimension, in total order; of equal values, the lower index comes first.
struct TopK {
  int64_t k = 0;
  bool largest = true;
  bool operator==(const TopK&) const = default;
};

enum class RngAlgorithm : uint8_t { kDefault, kThreeFry, kPhilox };

struct ReducePrecision {
  int64_t exponent_bits = 0, mantissa_bits = 0;
  bool operator==(const ReducePrecision&) const = default;
};

enum class TransposeKind : uint8_t { kNoTranspose, kTranspose, kAdjoint };

// Of a triangular-solve. A cholesky uses only `lower`.
struct Triangular {
  bool left_side = false, lower = false, unit_diagonal = false;
  TransposeKind transpose_a = TransposeKind::kNoTranspose;
  bool operator==(const Triangular&) const = default;
};

struct CustomCall {
  std::string target;
  bool has_side_effect = false;
  bool operator==(const CustomCall&) const = default;
};

enum class FusionKind : uint8_t { kLoop, kInput, kOutput, kCustom };

using IdLists = std::vector<std::vector<int64_t>>;

// Of a collective, send or recv. collective_groups.h turns it into devices.
struct Collective {
  std::optional<int64_t> channel_id;
  bool use_global_device_ids = false;
  // Lists, however the text spelled them. Null for `{}`. Equal spellings share one object.
  std::shared_ptr<const IdLists> replica_groups;
  // Of a collective-permute, send or recv.
  std::vector<std::pair<int64_t, int64_t>> source_target_pairs;
  bool operator==(const Collective& other) const;
};

// Holds one immutable value of the types above, or a Literal, or nothing. Cheap to copy.
class HloAttributes {
 public:
  HloAttributes() = default;
  template <typename T>
  HloAttributes(T value)
      : value_(std::make_shared<const T>(std::move(value))), type_(&kTypeOf<T>) {}

  // A default T where another type is held.
  template <typename T>
  const T& As() const {
    if (type_ == &kTypeOf<T>) return *static_cast<const T*>(value_.get());
    static const T kDefault{};
    return kDefault;
  }

  bool operator==(const HloAttributes& other) const {
    return type_ == other.type_ &&
           (value_ == other.value_ || type_->equal(value_.get(), other.value_.get()));
  }

 private:
  struct Type {
    bool (*equal)(const void*, const void*);
  };
  template <typename T>
  static bool Equal(const void* a, const void* b) {
    return *static_cast<const T*>(a) == *static_cast<const T*>(b);
  }
  template <typename T>
  static constexpr Type kTypeOf = {&Equal<T>};

  std::shared_ptr<const void> value_;
  const Type* type_ = nullptr;
};

// What an instruction carries that does not change its result. Values are HLO text, as written.
struct Annotations {
  std::string metadata;  // {op_name="..." stack_frame_id=3}
  std::string sharding;
  std::string backend_config;
  // Here the values are unquoted.
  std::vector<std::pair<std::string, std::string>> frontend_attributes;
  // Hints such as operand_precision, kept for the printer.
  std::vector<std::pair<std::string, std::string>> others;

  // Null if there is none.
  const std::string* FindFrontendAttribute(absl::string_view name) const;
};

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_ATTRIBUTES_H_
