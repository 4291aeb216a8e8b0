// Which attributes each opcode has, and their names. The parser and the printer both follow it.

#ifndef XLA_LIKE_HLO_TEXT_ATTRIBUTE_TABLE_H_
#define XLA_LIKE_HLO_TEXT_ATTRIBUTE_TABLE_H_

#include <cstdint>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

using IdPairs = std::vector<std::pair<int64_t, int64_t>>;

// The frontend attribute that holds the peers of a send or a recv.
inline constexpr absl::string_view kSendRecvPairs = "_xla_send_recv_source_target_pairs";

// Room for the attributes of any instruction.
struct AttributeValues {
  static AttributeValues From(const HloOp& op);
  // Into an `op` whose opcode is set.
  void MoveInto(HloOp& op) &&;

  Dims dimensions;
  int64_t index = 0;  // Also an iota's dimension.
  HloComputation* called[2] = {};
  std::vector<HloComputation*> called_list;
  std::optional<Dims> dynamic_slice_sizes;
  std::shared_ptr<const IdLists> permuted_slice_sizes;
  uint8_t comparison_type = 0;
  uint8_t comparison_order = 0;  // A newer spelling of the same.
  bool is_host_transfer = false;
  Comparison comparison;
  DotDimensions dot;
  Convolution convolution;  // Its window also serves the other opcodes that have one.
  IndexingDimensions indexing;
  Padding padding;
  SliceBounds slice;
  Fft fft;
  Sort sort;
  Scan scan;
  TopK topk;
  RngAlgorithm rng_algorithm = RngAlgorithm::kDefault;
  ReducePrecision reduce_precision;
  Triangular triangular;
  CustomCall custom_call;
  FusionKind fusion_kind = FusionKind::kLoop;
  Collective collective;
};

// One of `names`, stored as its position.
struct Choice {
  uint8_t* value;
  absl::Span<const absl::string_view> names;
};

// Changes no result. Its text is kept in Annotations::others.
struct Hint {};

struct AttributeField {
  enum Presence : uint8_t {
    kOptional,  // Printed unless it is empty, false or the first choice.
    kRequired,
    kAlwaysPrinted,
  };

  absl::string_view name;
  // A Convolution stands for its `dim_labels`.
  std::variant<Hint, Choice, bool*, int64_t*, std::optional<int64_t>*, Dims*, std::optional<Dims>*,
               std::string*, HloComputation**, std::vector<HloComputation*>*, Window*, Convolution*,
               Padding*, SliceBounds*, std::shared_ptr<const IdLists>*, IdPairs*>
      value;
  Presence presence = kOptional;
};

using AttributeFields = absl::InlinedVector<AttributeField, 16>;

// Most instructions are of an opcode that has only hints.
constexpr bool NeedsAttributes(HloOpcode opcode) {
  return !IsElementwise(opcode) || opcode == HloOpcode::kCompare ||
         opcode == HloOpcode::kReducePrecision;
}

// The fields point into `values`. Those that every instruction may have are left out, but for
// hints.
AttributeFields FieldsOf(HloOpcode opcode, AttributeValues& values);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_ATTRIBUTE_TABLE_H_
