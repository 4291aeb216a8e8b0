// Writes a protocol buffer, field by field.

#ifndef XLA_LIKE_HLO_PROTO_ENCODER_H_
#define XLA_LIKE_HLO_PROTO_ENCODER_H_

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "xla_like/hlo/proto/schema.h"
#include "xla_like/hlo/shape.h"

namespace xla_like::hlo_proto {

// The first failure goes to `status`.
class Encoder {
 public:
  explicit Encoder(absl::Status& status) : status_(status) {}

  absl::Status& status() { return status_; }
  void Fail(const absl::Status& error) { status_.Update(error); }
  std::string& bytes() { return bytes_; }

  // These leave out zero and what is empty, but for an item of a repeated field.
  void Int(const Field& field, int64_t value);
  void Ints(const Field& field, DimSpan values);
  void Bytes(const Field& field, absl::string_view value);

  void IntEvenIfZero(const Field& field, int64_t value);
  void Double(const Field& field, double value);
  // One value of the field's enumeration, by its name in any case.
  void Enum(const Field& field, absl::string_view name);
  // The field holds what `body` writes: a message, or packed numbers.
  void Nested(const Field& field, absl::FunctionRef<void()> body);
  void Varint(uint64_t value);

 private:
  void Tag(const Field& field, int wire_type);

  absl::Status& status_;
  std::string bytes_;
};

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_ENCODER_H_
