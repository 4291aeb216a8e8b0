#include "xla_like/hlo/proto/encoder.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "absl/strings/match.h"
#include "xla_like/core/status.h"

namespace xla_like::hlo_proto {
namespace {

using google::protobuf::io::CodedOutputStream;
using Wire = google::protobuf::internal::WireFormatLite;

class VarintBytes {
 public:
  explicit VarintBytes(uint64_t value)
      : size_(CodedOutputStream::WriteVarint64ToArray(value, bytes_) - bytes_) {}
  const char* data() const { return reinterpret_cast<const char*>(bytes_); }
  size_t size() const { return size_; }

 private:
  uint8_t bytes_[10] = {};
  size_t size_;
};

}  // namespace

void Encoder::Varint(uint64_t value) {
  if (value < 0x80) return bytes_.push_back(static_cast<char>(value));
  const VarintBytes varint(value);
  bytes_.append(varint.data(), varint.size());
}

void Encoder::Tag(const Field& field, int wire_type) {
  Varint(Wire::MakeTag(field.number, static_cast<Wire::WireType>(wire_type)));
}

void Encoder::IntEvenIfZero(const Field& field, int64_t value) {
  Tag(field, Wire::WIRETYPE_VARINT);
  Varint(value);
}

void Encoder::Int(const Field& field, int64_t value) {
  if (value != 0 || field.repeated) IntEvenIfZero(field, value);
}

void Encoder::Ints(const Field& field, DimSpan values) {
  if (values.empty()) return;
  Nested(field, [&] {
    for (int64_t value : values) Varint(value);
  });
}

void Encoder::Bytes(const Field& field, absl::string_view value) {
  if (value.empty() && !field.repeated) return;
  Tag(field, Wire::WIRETYPE_LENGTH_DELIMITED);
  Varint(value.size());
  // Room for the enclosing lengths spares a large constant a second copy.
  if (value.size() > bytes_.capacity()) bytes_.reserve(bytes_.size() + value.size() * 9 / 8);
  bytes_.append(value.data(), value.size());
}

void Encoder::Double(const Field& field, double value) {
  Tag(field, Wire::WIRETYPE_FIXED64);
  bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void Encoder::Enum(const Field& field, absl::string_view name) {
  for (const Field& value : MembersOf(field.type)) {
    if (absl::EqualsIgnoreCase(value.name, name)) return IntEvenIfZero(field, value.number);
  }
  Fail(InvalidArgument("expected a value of ", field.type, " for ", field.name, ", found '", name,
                       "'"));
}

// Most bodies are short, so one byte is kept for the length, and a long body is moved.
void Encoder::Nested(const Field& field, absl::FunctionRef<void()> body) {
  Tag(field, Wire::WIRETYPE_LENGTH_DELIMITED);
  const size_t length_at = bytes_.size();
  bytes_.push_back(0);
  body();
  const VarintBytes length(bytes_.size() - length_at - 1);
  bytes_.replace(length_at, 1, length.data(), length.size());
}

}  // namespace xla_like::hlo_proto
