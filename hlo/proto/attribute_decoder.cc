#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/proto/annotations.h"
#include "xla_like/hlo/proto/attribute_messages.h"
#include "xla_like/hlo/proto/attribute_places.h"
#include "xla_like/hlo/proto/attributes.h"
#include "xla_like/hlo/proto/hints.h"
#include "xla_like/hlo/text/attribute_syntax.h"
#include "xla_like/hlo/text/spelling.h"

namespace xla_like::hlo_proto {
namespace {

using enum HloOpcode;
namespace instruction_proto = pb::HloInstructionProto;

// Reads one attribute.
struct FieldDecoder {
  void operator()(Hint) const {
    // XLA reads a topk without the field as unstable. Ours are all stable.
    if (!in.Has(field) || field.number == instruction_proto::is_stable.number)
      return in.Ignore(field);
    std::string text = HintText(in, field, attribute.name);
    if (!text.empty()) annotations.others.emplace_back(attribute.name, std::move(text));
  }

  void operator()(Choice choice) const {
    const absl::string_view word = field.type == "string" ? in.Bytes(field) : in.Enum(field);
    if (word.empty() && attribute.presence == AttributeField::kOptional) return;
    for (size_t i = 0; i < choice.names.size(); ++i) {
      if (!absl::EqualsIgnoreCase(word, choice.names[i])) continue;
      *choice.value = i;
      return;
    }
    in.Fail(InvalidArgument("expected one of ", absl::StrJoin(choice.names, ", "), " in ",
                            field.name, ", found ", Quoted(word.substr(0, 40))));
  }

  void operator()(int64_t* value) const {
    if (!field.repeated) {
      if (in.IsSet(field)) *value = in.Int(field);
      return;
    }
    const Dims values = in.Ints(field);
    if (values.size() != 1) {
      return in.Fail(
          InvalidArgument("expected one number in ", field.name, ", found ", values.size()));
    }
    *value = values[0];
  }

  void operator()(std::optional<int64_t>* channel) const {
    const int64_t id = std::max(in.Int(field), in.Int(instruction_proto::all_reduce_id));
    if (id > 0) *channel = id;
  }

  void operator()(std::shared_ptr<const IdLists>* lists) const {
    if (attribute.name == "replica_groups") {
      *lists = groups.Decode(in);
    } else if (const Dims sizes = in.Ints(field, kMaxTupleElements); !sizes.empty()) {
      *lists = std::make_shared<const IdLists>(IdLists{{sizes.begin(), sizes.end()}});
    }
  }

  void operator()(bool* value) const { *value = in.Bool(field); }
  void operator()(Dims* value) const { *value = in.Ints(field); }
  void operator()(std::optional<Dims>* value) const { *value = in.Ints(field); }
  void operator()(std::string* value) const { *value = std::string(in.Bytes(field)); }
  void operator()(HloComputation**) const {}
  void operator()(std::vector<HloComputation*>*) const {}
  template <typename T>
  void operator()(T* value) const {
    DecodeValue(in, field, *value);
  }

  Message& in;
  const Field& field;
  const AttributeField& attribute;
  GroupDecoder& groups;
  Annotations& annotations;
};

void DecodeFields(Message& in, HloOpcode opcode, const AttributeFields& fields,
                  GroupDecoder& groups, Annotations& annotations) {
  const absl::Span<const Place> places = PlacesOf(opcode);
  // An opcode has one holder for its hints, and one for the rest.
  std::optional<Message> holders[2];
  for (size_t i = 0; i < fields.size(); ++i) {
    if (places[i].field == nullptr) continue;
    Message* from = &in;
    if (places[i].holder != nullptr) {
      std::optional<Message>& holder = holders[std::holds_alternative<Hint>(fields[i].value)];
      from = holder ? &*holder : &holder.emplace(in, *places[i].holder);
    }
    std::visit(FieldDecoder{*from, *places[i].field, fields[i], groups, annotations},
               fields[i].value);
  }
}

void CheckCallees(Message& in, const AttributeFields& fields, HloOp& op) {
  // They repeat what their start says.
  if (op.opcode == kAsyncUpdate || op.opcode == kAsyncDone) op.called.clear();
  size_t wanted = 0;
  for (const AttributeField& field : fields) {
    if (std::holds_alternative<std::vector<HloComputation*>*>(field.value)) return;
    wanted += std::holds_alternative<HloComputation**>(field.value);
  }
  if (op.called.size() == wanted) return;
  in.Fail(InvalidArgument("expected ", wanted, " called computations, found ", op.called.size()));
}

// XLA's builder sets some fields whatever the opcode.
void IgnoreDefaults(Message& in) {
  in.Ignore(instruction_proto::precision_config);
  if (in.Has(instruction_proto::custom_call_target)) in.Ignore(instruction_proto::constrain_layout);
}

}  // namespace

void DecodeAttributes(Message& in, GroupDecoder& groups, HloOp& op, Annotations& annotations) {
  AttributeValues values;
  const AttributeFields fields = FieldsOf(op.opcode, values);
  CheckCallees(in, fields, op);
  DecodeFields(in, op.opcode, fields, groups, annotations);
  IgnoreDefaults(in);
  if (const std::string* pairs = annotations.FindFrontendAttribute(kSendRecvPairs);
      pairs != nullptr && IsPointToPoint(op.opcode)) {
    ScanText(kSendRecvPairs, *pairs, in.status(),
             [&](Scanner& text) { ReadValue(text, values.collective.source_target_pairs); });
  }
  // Integers have only the total order, which their text does not state.
  if (op.opcode == kCompare && !op.operands.empty() && !IsFloat(op.operands[0]->shape().type())) {
    values.comparison_order = 0;
  }
  if (values.is_host_transfer) {
    in.Fail(Unimplemented("transfers to and from the host (is_host_transfer) are not supported"));
  }
  if (const auto& sizes = values.dynamic_slice_sizes; sizes && *sizes != op.shape.dims()) {
    in.Fail(InvalidArgument("expected dynamic_slice_sizes for ", op.shape.ToString(), ", found ",
                            DimsToString(*sizes)));
  }
  std::move(values).MoveInto(op);
}

}  // namespace xla_like::hlo_proto
