#include "xla_like/hlo/proto/attribute_places.h"

#include <vector>

#include "xla_like/hlo/proto/schema.h"
#include "xla_like/hlo/text/attribute_table.h"

namespace xla_like::hlo_proto {
namespace {

using enum HloOpcode;
namespace instruction_proto = pb::HloInstructionProto;

// A field has its attribute's name, but for these.
constexpr std::pair<absl::string_view, absl::string_view> kFieldNames[] = {
    {"api_version", "custom_call_api_version"},
    {"dim_labels", "convolution_dimension_numbers"},
    {"direction", "comparison_direction"},
    {"index", "tuple_index"},
    {"inferred_dimension", "dimensions"},
    {"iota_dimension", "dimensions"},
    {"kind", "fusion_kind"},
    {"lhs_batch_dims", "lhs_batch_dimensions"},
    {"lhs_contracting_dims", "lhs_contracting_dimensions"},
    {"operand_layout_constraints", "operand_shapes_with_layout"},
    {"order", "comparison_order"},
    {"output_to_operand_aliasing", "output_operand_aliasing"},
    {"padding", "padding_config"},
    {"rhs_batch_dims", "rhs_batch_dimensions"},
    {"rhs_contracting_dims", "rhs_contracting_dimensions"},
    {"schedule", "custom_call_schedule"},
    {"slice", "slice_dimensions"},
    {"type", "comparison_type"},
};

absl::string_view FieldName(HloOpcode opcode, absl::string_view attribute) {
  if (attribute == "algorithm" && opcode == kRngBitGenerator) return "rng_algorithm";
  if (attribute == "slice_sizes") {
    return opcode == kGather ? "gather_slice_sizes" : "dynamic_slice_sizes";
  }
  for (const auto& [name, field] : kFieldNames) {
    if (name == attribute) return field;
  }
  return attribute;
}

constexpr std::pair<HloOpcode, const Field*> kHolders[] = {
    {kCholesky, &instruction_proto::cholesky_options},
    {kConvolution, &instruction_proto::precision_config},
    {kCustomCall, &instruction_proto::precision_config},
    {kDot, &instruction_proto::dot_dimension_numbers},
    {kDot, &instruction_proto::precision_config},
    {kGather, &instruction_proto::gather_dimension_numbers},
    {kScatter, &instruction_proto::scatter_dimension_numbers},
    {kTriangularSolve, &instruction_proto::triangular_solve_options},
};

Place PlaceOf(HloOpcode opcode, absl::string_view attribute) {
  const absl::string_view name = FieldName(opcode, attribute);
  for (const auto& [owner, holder] : kHolders) {
    const Field* field = owner == opcode ? FindMember(holder->type, name) : nullptr;
    if (field != nullptr) return {field, holder};
  }
  return {FindMember("HloInstructionProto", name)};
}

}  // namespace

absl::Span<const Place> PlacesOf(HloOpcode opcode) {
  static const auto* const kPlaces = [] {
    auto* places = new std::vector<std::vector<Place>>(std::size(kOpcodes));
    AttributeValues values;
    for (size_t i = 0; i < places->size(); ++i) {
      for (const AttributeField& field : FieldsOf(static_cast<HloOpcode>(i), values)) {
        (*places)[i].push_back(PlaceOf(static_cast<HloOpcode>(i), field.name));
      }
    }
    return places;
  }();
  return (*kPlaces)[static_cast<size_t>(opcode)];
}

}  // namespace xla_like::hlo_proto
