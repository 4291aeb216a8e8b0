#include "xla_like/hlo/proto/hints.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "xla_like/hlo/proto/annotations.h"
#include "xla_like/hlo/proto/attribute_messages.h"
#include "xla_like/hlo/proto/values.h"
#include "xla_like/hlo/text/attribute_syntax.h"
#include "xla_like/hlo/text/header_text.h"
#include "xla_like/hlo/text/literal_text.h"
#include "xla_like/hlo/text/shape_reader.h"
#include "xla_like/hlo/text/spelling.h"

namespace xla_like::hlo_proto {
namespace {

namespace aliasing = pb::OutputOperandAliasing;

template <typename T>
std::string TypedText(Message& in, const Field& field) {
  T value;
  DecodeValue(in, field, value);
  return in.ok() && value != T() ? ValueText(value) : "";
}

template <typename T>
void EncodeTyped(Scanner& in, Encoder& out, const Field& field) {
  T value;
  ReadValue(in, value);
  EncodeValue(out, field, value);
}

std::string LiteralText(Message& in, const Field& field) {
  const Literal literal = DecodeLiteral(in, field);
  std::string text = literal.shape().ToString() + " ";
  AppendLiteral(literal, text);
  return text;
}

void EncodeLiteralText(Scanner& in, Encoder& out, const Field& field) {
  const Shape shape = ReadShape(in, /*before_literal=*/true);
  EncodeLiteral(out, field, ReadLiteral(in, shape), shape);
}

// XLA wants even a default layout spelled out here.
std::string ConstraintText(const Shape& shape) {
  if (shape.is_token() || shape.is_scalar()) return shape.ToString();
  if (shape.is_array()) return shape.ToString() + DimsToString(shape.minor_to_major());
  std::vector<std::string> elements;
  for (const Shape& element : shape.elements()) elements.push_back(ConstraintText(element));
  return absl::StrCat("(", absl::StrJoin(elements, ", "), ")");
}

std::string ShapesText(Message& in, const Field& field) {
  std::vector<std::string> shapes;
  in.Each(field, kMaxTupleElements,
          [&](Message& shape) { shapes.push_back(ConstraintText(DecodeShape(shape))); });
  return Braced(shapes);
}

void EncodeShapes(Scanner& in, Encoder& out, const Field& field) {
  out.Int(pb::HloInstructionProto::constrain_layout, 1);
  in.List('{', '}', [&] { EncodeShape(out, field, ReadShape(in)); });
}

std::string AliasingText(Message& in, const Field& field) {
  std::vector<std::string> items;
  in.Each(field, kMaxTupleElements, [&](Message& item) {
    items.push_back(absl::StrCat(DimsToString(item.Ints(aliasing::output_shape_index)), ": (",
                                 item.Int(aliasing::operand_index), ", ",
                                 DimsToString(item.Ints(aliasing::operand_shape_index)), ")"));
  });
  return Braced(items);
}

void EncodeAliasing(Scanner& in, Encoder& out, const Field& field) {
  in.List('{', '}', [&] {
    const InputOutputAlias alias = ReadAlias(in);
    out.Nested(field, [&] {
      out.Ints(aliasing::output_shape_index, alias.output_index);
      out.Int(aliasing::operand_index, alias.parameter_number);
      out.Ints(aliasing::operand_shape_index, alias.parameter_index);
    });
  });
}

std::string AccuracyText(Message& parent, const Field& field) {
  Message in(parent, field);
  in.IgnoreRest();
  if (in.IsSet(pb::ResultAccuracy::mode)) {
    return absl::StrCat("{mode=", in.Enum(pb::ResultAccuracy::mode), "}");
  }
  if (!in.IsSet(pb::ResultAccuracy::tolerance)) return "";
  Message tolerance(in, pb::ResultAccuracy::tolerance);
  return absl::StrCat("{tolerance=", FieldsText(tolerance, ",", /*with_zeros=*/true), "}");
}

void EncodeAccuracy(Scanner& in, Encoder& out, const Field& field) {
  in.List('{', '}', [&] {
    const bool is_mode = in.Name("mode or tolerance") == "mode";
    in.Expect('=');
    out.Nested(field, [&] {
      is_mode ? out.Enum(pb::ResultAccuracy::mode, in.Name("a mode"))
              : EncodeFields(in, out, pb::ResultAccuracy::tolerance);
    });
  });
}

std::string ReplicationText(Message& parent, const Field& field) {
  Message in(parent, field);
  std::vector<std::string> flags;
  for (int64_t flag :
       in.Ints(pb::ParameterReplication::replicated_at_leaf_buffers, kMaxTupleElements)) {
    flags.emplace_back(flag != 0 ? "true" : "false");
  }
  return flags.empty() ? "" : Braced(flags, ",");
}

void EncodeReplication(Scanner& in, Encoder& out, const Field& field) {
  out.Nested(field, [&] {
    in.List('{', '}',
            [&] { out.Int(pb::ParameterReplication::replicated_at_leaf_buffers, in.Boolean()); });
  });
}

std::string PrecisionsText(Message& in, const Field& field) {
  const Dims values = in.Ints(field, kMaxValues);
  if (std::ranges::count(values, 0) == std::ssize(values)) return "";
  std::vector<std::string> names;
  for (int64_t value : values) names.emplace_back(in.EnumName(field, value));
  return Braced(names, ",");
}

void EncodePrecisions(Scanner& in, Encoder& out, const Field& field) {
  in.List('{', '}', [&] { out.Enum(field, in.Name("a precision")); });
}

struct Syntax {
  absl::string_view type;
  std::string (*text)(Message&, const Field&);
  void (*encode)(Scanner&, Encoder&, const Field&);
};
constexpr Syntax kSyntaxes[] = {
    {"ConvolutionDimensionNumbers", TypedText<Convolution>, EncodeTyped<Convolution>},
    {"LiteralProto", LiteralText, EncodeLiteralText},
    {"OutputOperandAliasing", AliasingText, EncodeAliasing},
    {"ParameterReplication", ReplicationText, EncodeReplication},
    {"Precision", PrecisionsText, EncodePrecisions},
    {"ResultAccuracy", AccuracyText, EncodeAccuracy},
    {"ShapeProto", ShapesText, EncodeShapes},
    {"Window", TypedText<Window>, EncodeTyped<Window>},
};

const Syntax* SyntaxOf(const Field& field) {
  const Syntax* syntax = std::ranges::find(kSyntaxes, field.type, &Syntax::type);
  return syntax != std::end(kSyntaxes) ? syntax : nullptr;
}

std::string ScalarText(Message& in, const Field& field, absl::string_view attribute) {
  if (field.type == "bool") return in.Bool(field) ? "true" : "";
  if (field.type == "string") return in.Bytes(field).empty() ? "" : Quoted(in.Bytes(field));
  if (!MembersOf(field.type).empty()) return in.Int(field) == 0 ? "" : std::string(in.Enum(field));
  if (!field.repeated) return absl::StrCat(in.Int(field));
  const Dims values = in.Ints(field);
  return attribute == "inferred_dimension" && !values.empty() ? absl::StrCat(values[0])
                                                              : DimsToString(values);
}

constexpr std::pair<absl::string_view, absl::string_view> kDefaults[] = {
    {"api_version", "API_VERSION_ORIGINAL"},
    {"async_execution_thread", "\"main\""},
    {"batch_group_count", "1"},
    {"feature_group_count", "1"},
    {"inferred_dimension", "-1"},
};

}  // namespace

std::string HintText(Message& in, const Field& field, absl::string_view attribute) {
  if (const Syntax* syntax = SyntaxOf(field)) return syntax->text(in, field);
  std::string text = ScalarText(in, field, attribute);
  for (const auto& [name, value] : kDefaults) {
    if (name == attribute && value == text) return "";
  }
  return text;
}

void EncodeHint(Scanner& in, Encoder& out, const Field& field) {
  if (const Syntax* syntax = SyntaxOf(field)) return syntax->encode(in, out, field);
  if (field.type == "bool") return out.Int(field, in.Boolean());
  if (field.type == "string") return out.Bytes(field, in.String());
  if (!MembersOf(field.type).empty()) return out.Enum(field, in.Name("a name"));
  in.Peek() == '{' ? out.Ints(field, in.Integers()) : out.IntEvenIfZero(field, in.Integer());
}

}  // namespace xla_like::hlo_proto
