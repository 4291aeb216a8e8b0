#include <algorithm>
#include <cstring>

#include "xla_like/core/status.h"
#include "xla_like/hlo/elements.h"
#include "xla_like/hlo/proto/values.h"

namespace xla_like::hlo_proto {
namespace {

namespace literal_proto = pb::LiteralProto;

using ConstBytes = absl::Span<const std::byte>;

const Field& ElementsField(ElementType type) {
  static const auto kFields = [] {
    std::array<const Field*, kElementTypes.size()> fields = {};
    for (size_t i = 0; i < fields.size(); ++i) {
      fields[i] = FindMember("LiteralProto", absl::StrCat(kElementTypes[i].name, "s"));
    }
    return fields;
  }();
  return *kFields[static_cast<size_t>(type)];
}

std::vector<std::byte> Transposed(ConstBytes from, ElementType type, DimSpan dims,
                                  DimSpan permutation) {
  std::vector<std::byte> to(from.size());
  TransposeElements(from.data(), ByteWidth(type), dims, permutation, to.data());
  return to;
}

// XLA keeps the spare bits of a narrow element zero. Here those of a signed one repeat its sign.
void SetSpareBits(absl::Span<std::byte> bytes, ElementType type) {
  for (std::byte& byte : bytes) {
    byte = static_cast<std::byte>(WrapInteger(type, static_cast<uint8_t>(byte)));
  }
}

void DecodeElements(Message& in, const Shape& shape, absl::Span<std::byte> to) {
  const ElementType type = shape.type();
  in.ReadArray(ElementsField(type), ByteWidth(type), to);
  if (BitWidth(type) < 8) SetSpareBits(to, type);
  if (shape.has_default_layout()) return;
  const Dims order = MajorToMinor(shape);
  std::ranges::copy(
      Transposed(to, type, SelectDims(shape.dims(), order), InversePermutation(order)), to.begin());
}

// `shape` is the message's own.
void DecodeInto(Message& in, const Shape& shape, absl::Span<std::byte> to) {
  if (shape.is_array()) return DecodeElements(in, shape, to);
  size_t count = 0;
  in.Each(literal_proto::tuple_literals, std::ssize(shape.elements()), [&](Message& part) {
    const Shape& wanted = shape.elements()[count++];
    const Shape own = DecodeShape(part, literal_proto::shape);
    if (own != wanted) {
      return in.Fail(InvalidArgument("expected a literal of ", wanted.ToString(),
                                     " in the tuple, found ", own.ToString()));
    }
    DecodeInto(part, own, to.first(own.byte_size()));
    to.remove_prefix(own.byte_size());
  });
  if (count != shape.elements().size()) {
    in.Fail(InvalidArgument("expected ", shape.elements().size(), " literals in the tuple, found ",
                            count));
  }
}

template <typename T>
void EncodeVarints(Encoder& out, const Field& field, ConstBytes bytes) {
  out.Nested(field, [&] {
    for (size_t i = 0; i < bytes.size(); i += sizeof(T)) {
      T value;
      std::memcpy(&value, &bytes[i], sizeof(T));
      out.Varint(value);
    }
  });
}

void EncodeElements(Encoder& out, const Shape& shape, ConstBytes bytes) {
  const ElementType type = shape.type();
  std::vector<std::byte> changed;
  if (!shape.has_default_layout() || BitWidth(type) < 8) {
    changed = Transposed(bytes, type, shape.dims(), MajorToMinor(shape));
    if (BitWidth(type) < 8) {
      SetSpareBits(absl::MakeSpan(changed),
                   BitWidth(type) == 2 ? ElementType::kU2 : ElementType::kU4);
    }
    bytes = changed;
  }
  const Field& field = ElementsField(type);
  if (type == ElementType::kS32) return EncodeVarints<int32_t>(out, field, bytes);
  if (type == ElementType::kU32) return EncodeVarints<uint32_t>(out, field, bytes);
  if (IsInteger(type) && BitWidth(type) == 64) return EncodeVarints<uint64_t>(out, field, bytes);
  out.Bytes(field, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

void EncodeBytes(Encoder& out, const Field& field, const Shape& shape, ConstBytes bytes) {
  out.Nested(field, [&] {
    EncodeShape(out, literal_proto::shape, shape);
    if (shape.is_array()) return EncodeElements(out, shape, bytes);
    for (const Shape& element : shape.elements()) {
      EncodeBytes(out, literal_proto::tuple_literals, element, bytes.first(element.byte_size()));
      bytes.remove_prefix(element.byte_size());
    }
  });
}

}  // namespace

Literal DecodeLiteral(Message& parent, const Field& field) {
  if (!parent.Has(field)) {
    parent.Fail(
        InvalidArgument("expected the constant's value, found none: its literal is elided"));
  }
  Message in(parent, field);
  const Shape shape = DecodeShape(in, literal_proto::shape);
  // Before allocating: a byte on the wire stands for at most one 64-bit integer.
  if (shape.byte_size() / 8 > in.size()) {
    in.Fail(InvalidArgument("expected the elements of ", shape.ToString(), ", found a literal of ",
                            in.size(), " bytes"));
  }
  if (!in.ok()) return {};
  Literal literal(shape);
  DecodeInto(in, shape, literal.mutable_bytes());
  return literal;
}

void EncodeLiteral(Encoder& out, const Field& field, const Literal& literal, const Shape& layouts) {
  EncodeBytes(out, field, layouts == literal.shape() ? layouts : literal.shape(), literal.bytes());
}

}  // namespace xla_like::hlo_proto
