#include "xla_like/hlo/text/attribute_reader.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/text/attribute_syntax.h"
#include "xla_like/hlo/text/attribute_table.h"
#include "xla_like/hlo/text/shape_reader.h"

namespace xla_like {
namespace {

class AttributeReader {
 public:
  AttributeReader(const AttributeContext& context, HloOpcode opcode, bool is_async)
      : context_(context), in_(context.in), fields_(FieldsOf(opcode, values_)) {
    if (is_async) fields_.push_back({"async_execution_thread"});
  }

  InstructionExtras ReadInto(HloOp& op) {
    size_t last = in_.offset();
    while (in_.Consume(',')) {
      last = in_.Mark();
      name_ = in_.Name("an attribute");
      in_.Expect('=');
      if (!ReadCommon()) ReadField(last);
    }
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (fields_[i].presence == AttributeField::kRequired && (seen_ >> i & 1) == 0) {
        in_.Fail(last, InvalidArgument("expected the attribute ", fields_[i].name, ", found none"));
      }
    }
    if (values_.is_host_transfer) {
      in_.Fail(last, Unimplemented("transfers to and from the host are not supported"));
    }
    extras_.dynamic_slice_sizes = std::move(values_.dynamic_slice_sizes);
    std::move(values_).MoveInto(op);
    return std::move(extras_);
  }

 private:
  Annotations& annotations() {
    return extras_.annotations ? *extras_.annotations : extras_.annotations.emplace();
  }

  bool ReadCommon() {
    if (name_ == "metadata") {
      annotations().metadata = std::string(in_.RawValue());
    } else if (name_ == "sharding") {
      annotations().sharding = std::string(in_.RawValue());
    } else if (name_ == "backend_config") {
      annotations().backend_config = std::string(in_.RawValue());
    } else if (name_ == "frontend_attributes") {
      in_.List('{', '}', [&] { ReadFrontendAttribute(); });
    } else if (name_ == "control-predecessors") {
      in_.List('{', '}',
               [&] { extras_.control_predecessors.push_back(context_.read_instruction()); });
    } else {
      return false;
    }
    return true;
  }

  void ReadFrontendAttribute() {
    const absl::string_view key = in_.Name("the name of a frontend attribute");
    in_.Expect('=');
    const bool quoted = in_.Peek() == '"';
    if (key == kSendRecvPairs && values_.collective.source_target_pairs.empty()) {
      const size_t begin = in_.Mark();
      if (quoted) in_.Expect('"');
      ReadValue(in_, values_.collective.source_target_pairs);
      if (quoted) in_.Expect('"');
      in_.Rewind(begin);
    }
    annotations().frontend_attributes.emplace_back(key, in_.StringOrRawValue());
  }

  void ReadField(size_t offset) {
    const size_t i = std::ranges::find(fields_, name_, &AttributeField::name) - fields_.begin();
    if (i == fields_.size()) return RefuseField(offset);
    if ((seen_ >> i & 1) != 0) {
      return in_.Fail(offset, InvalidArgument("expected ", name_, " once, found it again"));
    }
    seen_ |= uint64_t{1} << i;
    std::visit([&](auto value) { Read(value); }, fields_[i].value);
  }

  void RefuseField(size_t offset) {
    std::string known;
    for (const AttributeField& field : fields_) {
      if (!std::holds_alternative<Hint>(field.value)) absl::StrAppend(&known, field.name, ", ");
    }
    in_.Fail(offset, InvalidArgument("expected an attribute that this opcode has (", known,
                                     "metadata, ...), found ", name_));
  }

  void Read(Hint) {
    const size_t begin = in_.Mark();
    if (name_ == "literal") ReadShape(in_, /*before_literal=*/true);
    in_.RawValue();
    // On an async-update or async-done, `calls` repeats what the start says.
    if (name_ != "calls") annotations().others.emplace_back(name_, in_.TextSince(begin));
  }

  void Read(Choice choice) {
    const size_t begin = in_.Mark();
    const absl::string_view word = in_.TryName();
    for (size_t i = 0; i < choice.names.size(); ++i) {
      *choice.value = i;
      if (absl::EqualsIgnoreCase(word, choice.names[i])) return;
    }
    in_.Rewind(begin);
    in_.FailExpecting(absl::StrCat("one of ", absl::StrJoin(choice.names, ", ")));
  }

  void Read(bool* value) { *value = in_.Boolean(); }
  void Read(int64_t* value) { *value = in_.Integer(); }
  void Read(std::optional<int64_t>* value) { *value = in_.Integer(); }
  void Read(Dims* value) { *value = in_.Integers(); }
  void Read(std::optional<Dims>* value) { *value = in_.Integers(); }
  void Read(std::string* value) { *value = in_.String(); }
  void Read(HloComputation** value) { *value = context_.read_computation(); }
  void Read(std::vector<HloComputation*>* value) {
    in_.List('{', '}', [&] { value->push_back(context_.read_computation()); });
  }
  void Read(std::shared_ptr<const IdLists>* value) { *value = context_.groups.Read(in_); }
  template <typename T>
  void Read(T* value) {
    ReadValue(in_, *value);
  }

  const AttributeContext& context_;
  Scanner& in_;
  AttributeValues values_;
  AttributeFields fields_;
  uint64_t seen_ = 0;  // A bit for each field.
  absl::string_view name_;
  InstructionExtras extras_;
};

}  // namespace

InstructionExtras ReadAttributes(const AttributeContext& context, HloOp& op, bool is_async) {
  const size_t end = context.in.offset();
  if (!NeedsAttributes(op.opcode) && context.in.Peek() != ',') return {};
  context.in.Rewind(end);
  return AttributeReader(context, op.opcode, is_async).ReadInto(op);
}

}  // namespace xla_like
