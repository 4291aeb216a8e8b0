#include "xla_like/hlo/text/literal_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

constexpr absl::string_view kElidedConstant =
    "expected the constant's values, found '{...}', which XLA prints in place of a large constant. "
    "A binary proto is complete: in JAX, save compiled.runtime_executable().hlo_modules()[0]"
    ".as_serialized_hlo_module_proto(). So is DIR/*after_optimizations.txt with "
    "XLA_FLAGS='--xla_dump_to=DIR --xla_dump_large_constants=true'";

// The mantissa bits of a type whose NaNs can differ in them, or else 0.
int PayloadBits(ElementType type) {
  switch (type) {
    case ElementType::kF8E5M2:
      return 2;
    case ElementType::kF8E4M3:
      return 3;
    case ElementType::kF8E3M4:
      return 4;
    case ElementType::kBF16:
      return 7;
    case ElementType::kF16:
      return 10;
    case ElementType::kF32:
      return 23;
    case ElementType::kF64:
      return 52;
    default:
      return 0;
  }
}

uint64_t LowBits(int count) { return (uint64_t{1} << count) - 1; }

// The same bytes as a flat array of real numbers: two for each complex one.
Shape ComponentShape(const Shape& array) {
  const int64_t count = array.element_count();
  if (!IsComplex(array.type())) return {array.type(), {count}};
  return {RealType(array.type()), {2 * count}};
}

class ArrayReader {
 public:
  ArrayReader(Scanner& in, const Shape& shape)
      : in_(in), shape_(shape), values_(ComponentShape(shape)), type_(values_.shape().type()) {}

  void ReadInto(std::byte* destination) {
    ReadDimension(0);
    std::ranges::copy(values_.bytes(), destination);
  }

 private:
  void ReadDimension(int dim) {
    if (dim == shape_.rank()) return ReadElement();
    const size_t begin = in_.Mark();
    in_.Expect('{');
    int64_t count = 0;
    for (; in_.ok() && count < shape_.dim(dim) && in_.Peek() != '}'; ++count) {
      ReadDimension(dim + 1);
      in_.Consume(',');
    }
    if (count == shape_.dim(dim) && in_.Consume('}')) return;
    if (in_.AtEnd()) in_.FailExpecting("'}'");
    in_.Fail(begin, InvalidArgument("expected ", shape_.dim(dim), " elements in dimension ", dim,
                                    " of ", shape_.ToString(), ", found ",
                                    count < shape_.dim(dim) ? absl::StrCat(count) : "more"));
  }

  void ReadElement() {
    if (!IsComplex(shape_.type())) return ReadComponent();
    in_.Expect('(');
    ReadComponent();
    in_.Expect(',');
    ReadComponent();
    in_.Expect(')');
  }

  void ReadComponent() {
    const size_t begin = in_.Mark();
    const absl::string_view word = in_.Run("+-.");
    if (!(IsFloat(type_) ? StoreFloat(word) : StoreInteger(word))) {
      in_.Rewind(begin);
      in_.FailExpecting(absl::StrCat("a value in the range of ", ElementTypeName(type_)));
    }
    ++next_;
  }

  bool StoreInteger(absl::string_view word) {
    int64_t value = 0;
    uint64_t large = 0;
    if (type_ == ElementType::kU64 && absl::SimpleAtoi(word, &large)) {
      value = static_cast<int64_t>(large);
    } else if (type_ == ElementType::kPred && (word == "true" || word == "false")) {
      value = word == "true";
    } else if (!absl::SimpleAtoi(word, &value)) {
      return false;
    }
    values_.SetInteger(next_, value);
    return type_ == ElementType::kPred || values_.GetInteger(next_) == value;
  }

  // As XLA does, this rounds to a double first.
  bool StoreFloat(absl::string_view word) {
    double value = 0;
    if (!absl::SimpleAtod(word, &value)) return false;
    values_.SetDouble(next_, value);
    if (std::isnan(value) && in_.PeekAdjacent() == '(') return StorePayload();
    return !std::isfinite(value) || std::isfinite(values_.GetDouble(next_));
  }

  bool StorePayload() {
    in_.Expect('(');
    uint64_t payload = 0;
    const uint64_t mask = LowBits(PayloadBits(type_));
    if (!absl::SimpleHexAtoi(in_.Run(""), &payload) || payload == 0 || payload > mask) return false;
    in_.Expect(')');
    std::byte* element = &values_.mutable_bytes()[next_ * ByteWidth(type_)];
    for (int i = 0; mask >> (8 * i) != 0; ++i) {
      element[i] = (element[i] & ~static_cast<std::byte>(mask >> (8 * i))) |
                   static_cast<std::byte>(payload >> (8 * i));
    }
    return true;
  }

  Scanner& in_;
  const Shape& shape_;
  Literal values_;
  ElementType type_;
  int64_t next_ = 0;
};

void RefuseElided(Scanner& in) {
  const size_t begin = in.Mark();
  if (in.Consume('{') && in.Consume("...")) in.Fail(begin, InvalidArgument(kElidedConstant));
  in.Rewind(begin);
}

void ReadValue(Scanner& in, const Shape& shape, std::byte* destination) {
  RefuseElided(in);
  if (shape.is_token()) return in.FailExpecting("a constant without tokens");
  if (shape.is_array()) return ArrayReader(in, shape).ReadInto(destination);
  in.Expect('(');
  for (const Shape& element : shape.elements()) {
    ReadValue(in, element, destination);
    destination += element.byte_size();
    in.Consume(',');
  }
  in.Expect(')');
}

class ArrayWriter {
 public:
  ArrayWriter(const Shape& shape, const std::byte* source, std::string& out)
      : shape_(shape), values_(ComponentShape(shape)), type_(values_.shape().type()), out_(out) {
    std::copy_n(source, shape.byte_size(), values_.mutable_bytes().begin());
  }

  void WriteDimension(int dim) {
    if (dim == shape_.rank() && !IsComplex(shape_.type())) return WriteComponent();
    const bool is_pair = dim == shape_.rank();
    out_ += is_pair ? '(' : '{';
    for (int64_t i = 0; i < (is_pair ? 2 : shape_.dim(dim)); ++i) {
      if (i > 0) out_ += ", ";
      is_pair ? WriteComponent() : WriteDimension(dim + 1);
    }
    out_ += is_pair ? ')' : '}';
  }

 private:
  void WriteComponent() {
    if (type_ == ElementType::kPred) {
      out_ += values_.GetInteger(next_) != 0 ? "true" : "false";
    } else if (IsUnsigned(type_)) {
      absl::StrAppend(&out_, static_cast<uint64_t>(values_.GetInteger(next_)));
    } else if (IsSigned(type_)) {
      absl::StrAppend(&out_, values_.GetInteger(next_));
    } else {
      WriteFloat(values_.GetDouble(next_));
    }
    ++next_;
  }

  void WriteFloat(double value) {
    if (std::isnan(value)) return WriteNan(std::signbit(value));
    // The shortest text of a float may become another float when it is read by way of a double.
    char text[32];
    char* end = std::to_chars(text, std::end(text), static_cast<float>(value)).ptr;
    double read = 0;
    std::from_chars(text, end, read);
    if (type_ == ElementType::kF64 || static_cast<float>(read) != value) {
      end = std::to_chars(text, std::end(text), value).ptr;
    }
    const absl::string_view digits(text, end - text);
    // XLA reads digits alone as a 64-bit integer.
    const bool too_long = digits.size() > 18 && digits.find_first_of(".e") == digits.npos;
    absl::StrAppend(&out_, digits, too_long ? ".0" : "");
  }

  void WriteNan(bool negative) {
    out_ += negative ? "-nan" : "nan";
    const int bits = PayloadBits(type_);
    if (bits == 0) return;
    uint64_t payload = 0;
    std::memcpy(&payload, &values_.bytes()[next_ * ByteWidth(type_)], (bits + 7) / 8);
    payload &= LowBits(bits);
    if (payload != uint64_t{1} << (bits - 1))
      absl::StrAppend(&out_, "(0x", absl::Hex(payload), ")");
  }

  const Shape& shape_;
  Literal values_;
  ElementType type_;
  std::string& out_;
  int64_t next_ = 0;
};

void WriteValue(const Shape& shape, const std::byte* source, std::string& out) {
  if (!shape.is_tuple()) return ArrayWriter(shape, source, out).WriteDimension(0);
  out += '(';
  for (const Shape& element : shape.elements()) {
    if (&element != shape.elements().data()) out += ", ";
    WriteValue(element, source, out);
    source += element.byte_size();
  }
  out += ')';
}

}  // namespace

Literal ReadLiteral(Scanner& in, const Shape& shape) {
  // No value's text is shorter than an eighth of its bytes, which bounds what is allocated.
  constexpr int64_t kAlwaysTried = 1 << 20;
  if (shape.byte_size() > kAlwaysTried && shape.byte_size() / 8 > in.remaining()) {
    const size_t begin = in.Mark();
    const bool elided = absl::StrContains(in.RawValue(), "...");
    in.Fail(begin, elided ? InvalidArgument(kElidedConstant)
                          : InvalidArgument("expected the values of ", shape.ToString(),
                                            ", found too little text to hold them"));
  }
  if (!in.ok()) return {};
  Literal literal(shape);
  ReadValue(in, shape, literal.mutable_bytes().data());
  return literal;
}

void AppendLiteral(const Literal& literal, std::string& out) {
  WriteValue(literal.shape(), literal.bytes().data(), out);
}

}  // namespace xla_like
