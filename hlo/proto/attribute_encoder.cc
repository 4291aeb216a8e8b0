#include <optional>

#include "xla_like/hlo/proto/annotations.h"
#include "xla_like/hlo/proto/attribute_messages.h"
#include "xla_like/hlo/proto/attribute_places.h"
#include "xla_like/hlo/proto/attributes.h"
#include "xla_like/hlo/proto/hints.h"

namespace xla_like::hlo_proto {
namespace {

// Writes one attribute.
struct FieldEncoder {
  void operator()(Hint) const {
    // What XLA takes these two to be when its text leaves them out.
    if (attribute.name == "is_stable") return out.Int(field, 1);
    for (const auto& [name, text] : annotations.others) {
      if (name != attribute.name) continue;
      return ScanText(name, text, out.status(), [&](Scanner& in) { EncodeHint(in, out, field); });
    }
    if (attribute.name == "api_version") out.Enum(field, "API_VERSION_ORIGINAL");
  }

  void operator()(Choice choice) const {
    if (*choice.value == 0 && attribute.presence == AttributeField::kOptional) return;
    const absl::string_view word = choice.names[*choice.value];
    field.type == "string" ? out.Bytes(field, word) : out.Enum(field, word);
  }

  void operator()(std::shared_ptr<const IdLists>* lists) const {
    if (attribute.name == "replica_groups") return EncodeGroups(out, lists->get());
    for (size_t i = 0; *lists != nullptr && i < (*lists)->size(); ++i)
      out.Ints(field, (**lists)[i]);
  }

  void operator()(bool* value) const { out.Int(field, *value); }
  void operator()(int64_t* value) const { out.Int(field, *value); }
  void operator()(std::optional<int64_t>* value) const { out.Int(field, value->value_or(0)); }
  void operator()(Dims* value) const { out.Ints(field, *value); }
  void operator()(std::optional<Dims>* value) const { out.Ints(field, value->value_or(Dims())); }
  void operator()(std::string* value) const { out.Bytes(field, *value); }
  void operator()(HloComputation**) const {}
  void operator()(std::vector<HloComputation*>*) const {}
  template <typename T>
  void operator()(T* value) const {
    EncodeValue(out, field, *value);
  }

  Encoder& out;
  const Field& field;
  const AttributeField& attribute;
  const Annotations& annotations;
};

}  // namespace

void EncodeAttributes(Encoder& out, const HloInstruction& instruction, int64_t channel_id) {
  AttributeValues values = AttributeValues::From(instruction.op());
  if (values.collective.channel_id) values.collective.channel_id = channel_id;
  const AttributeFields fields = FieldsOf(instruction.opcode(), values);
  const absl::Span<const Place> places = PlacesOf(instruction.opcode());
  const auto encode_those_in = [&](const Field* holder) {
    for (size_t i = 0; i < fields.size(); ++i) {
      if (places[i].field == nullptr || places[i].holder != holder) continue;
      std::visit(FieldEncoder{out, *places[i].field, fields[i], instruction.annotations()},
                 fields[i].value);
    }
  };
  encode_those_in(nullptr);
  const Field* written = nullptr;
  for (const Place& place : places) {
    if (place.holder == nullptr || place.holder == written) continue;
    written = place.holder;
    out.Nested(*written, [&] { encode_those_in(written); });
  }
}

}  // namespace xla_like::hlo_proto
