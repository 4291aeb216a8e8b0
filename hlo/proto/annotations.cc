#include "xla_like/hlo/proto/annotations.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla_like/hlo/text/spelling.h"

namespace xla_like::hlo_proto {
namespace {

namespace index = pb::StackFrameIndexProto;

// Two bytes on the wire can stand for a row of eighty.
constexpr int64_t kMaxTableRows = 1'000'000;

struct Table {
  absl::string_view title;
  const Field& field;
};
constexpr Table kTables[] = {{"FileNames", index::file_names},
                             {"FunctionNames", index::function_names},
                             {"FileLocations", index::file_locations},
                             {"StackFrames", index::stack_frames}};

// XLA prints a frame's parent as one more than it stores.
int64_t PrintedExcess(const Field& field) {
  return field.name == pb::StackFrame::parent_frame_id.name ? 1 : 0;
}

void AppendValue(Message& in, const Field& field, std::string& text) {
  if (field.type == "string") return absl::StrAppend(&text, Quoted(in.Bytes(field)));
  if (field.type == "double") return absl::StrAppend(&text, in.Double(field));
  absl::StrAppend(&text, static_cast<int32_t>(in.Int(field)) + PrintedExcess(field));
}

void EncodeValue(Scanner& in, Encoder& out, const Field& field) {
  if (field.type == "string") return out.Bytes(field, in.String());
  if (field.type != "double") {
    return out.Int(field, std::max(in.Integer(), PrintedExcess(field)) - PrintedExcess(field));
  }
  double value = 0;
  if (!absl::SimpleAtod(in.Run(".+-"), &value)) in.FailExpecting("a number");
  out.Double(field, value);
}

std::string MembersText(Message& in, absl::Span<const Field> members, absl::string_view separator,
                        bool with_zeros) {
  in.IgnoreRest();
  std::string text = "{";
  for (const Field& field : members) {
    if (!with_zeros && !in.IsSet(field)) continue;
    absl::StrAppend(&text, text.size() > 1 ? separator : "", field.name, "=");
    AppendValue(in, field, text);
  }
  return text += '}';
}

}  // namespace

void ScanText(absl::string_view name, absl::string_view text, absl::Status& status,
              absl::FunctionRef<void(Scanner&)> read) {
  const SourceText source = {std::string(name), std::string(text)};
  Scanner in(source);
  read(in);
  if (!in.AtEnd()) in.FailExpecting("no more");
  status.Update(in.status());
}

std::string Braced(const std::vector<std::string>& items, absl::string_view separator) {
  return absl::StrCat("{", absl::StrJoin(items, separator), "}");
}

std::string RawOrQuoted(absl::string_view value) {
  if (value.empty() || value[0] != '{' || std::ranges::any_of(value, absl::ascii_iscntrl)) {
    return Quoted(value);
  }
  absl::Status status;
  ScanText("", value, status, [&](Scanner& in) {
    if (in.RawValue().size() != value.size()) in.FailExpecting("no more");
  });
  return status.ok() ? std::string(value) : Quoted(value);
}

std::string FieldsText(Message& in, absl::string_view separator, bool with_zeros) {
  return MembersText(in, MembersOf(in.type()), separator, with_zeros);
}

void EncodeFields(Scanner& in, Encoder& out, const Field& field) {
  const absl::Span<const Field> members = MembersOf(field.type);
  in.Expect('{');
  out.Nested(field, [&] {
    while (in.ok() && !in.Consume('}')) {
      const auto* member = std::ranges::find(members, in.Name("a field or '}'"), &Field::name);
      in.Expect('=');
      member != members.end() ? EncodeValue(in, out, *member) : void(in.RawValue());
      in.Consume(',');
    }
  });
}

std::string MetadataText(Message& in) {
  std::string text = MembersText(in, pb::OpMetadata::kMembers, " ", /*with_zeros=*/false);
  if (text == "{}") text.clear();
  return text;
}

std::string StackFramesText(Message& in) {
  in.IgnoreRest();
  if (!in.Has(index::stack_frames)) return "";
  std::string text;
  for (const Table& table : kTables) {
    absl::StrAppend(&text, text.empty() ? "" : "\n\n", table.title);
    int64_t number = 0;
    const auto add_row = [&](absl::string_view row) {
      absl::StrAppend(&text, "\n", ++number, " ", row);
    };
    if (table.field.type == "string") {
      in.EachBytes(table.field, kMaxTableRows,
                   [&](absl::string_view name) { add_row(Quoted(name)); });
    } else {
      in.Each(table.field, kMaxTableRows,
              [&](Message& row) { add_row(FieldsText(row, " ", /*with_zeros=*/true)); });
    }
  }
  return text;
}

void EncodeStackFrames(Scanner& in, Encoder& out) {
  for (const Table& table : kTables) {
    if (!in.ConsumeWord(table.title)) continue;
    for (int64_t number = 1; absl::ascii_isdigit(in.Peek()); ++number) {
      if (!in.ConsumeWord(absl::StrCat(number))) in.FailExpecting("rows numbered from 1");
      (table.field.type == "string" ? EncodeValue : EncodeFields)(in, out, table.field);
    }
  }
}

NamedValues DecodeFrontendAttributes(Message& parent, const Field& field) {
  NamedValues attributes;
  Message in(parent, field);
  in.Each(pb::FrontendAttributes::map, kMaxTupleElements, [&](Message& entry) {
    attributes.emplace_back(Identifier(entry.Bytes(pb::MapEntry::key)),
                            entry.Bytes(pb::MapEntry::value));
  });
  // A map has no order on the wire. XLA prints it sorted.
  std::ranges::sort(attributes);
  return attributes;
}

void EncodeFrontendAttributes(Encoder& out, const Field& field, const NamedValues& attributes) {
  if (attributes.empty()) return;
  out.Nested(field, [&] {
    for (const auto& attribute : attributes) {
      out.Nested(pb::FrontendAttributes::map, [&] {
        out.Bytes(pb::MapEntry::key, attribute.first);
        out.Bytes(pb::MapEntry::value, attribute.second);
      });
    }
  });
}

}  // namespace xla_like::hlo_proto
