// Reads a protocol buffer where it lies. Generated classes would copy a constant twice more, take
// hundreds of bytes for each two of a bad file, and drop unknown fields without a word.

#ifndef XLA_LIKE_HLO_PROTO_MESSAGE_H_
#define XLA_LIKE_HLO_PROTO_MESSAGE_H_

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "xla_like/hlo/proto/schema.h"
#include "xla_like/hlo/shape.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like::hlo_proto {

// The first failure goes to `status`, which a message shares with those inside it. After one, reads
// give empty values. A field that holds a value and has not been read or ignored when the message
// is destroyed is a failure too, so none is dropped by oversight.
class Message {
 public:
  // `bytes` must be under 2 GiB. `type` is a name in hlo.proto.
  Message(absl::string_view bytes, absl::string_view type, absl::Status& status);
  // What a field of `parent` holds: an empty message if it is absent.
  Message(Message& parent, const Field& field)
      : Message(parent.Embedded(field), field.type, parent.status_) {}
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;
  ~Message();

  absl::string_view type() const { return type_; }
  int64_t size() const { return static_cast<int64_t>(bytes_.size()); }
  bool ok() const { return status_.ok(); }
  absl::Status& status() { return status_; }
  void Fail(const absl::Status& error) { status_.Update(error); }

  // Whether the field is on the wire, or also holds more than zero or nothing.
  bool Has(const Field& field) const { return present_[field.number] && ok(); }
  bool IsSet(const Field& field) const { return Has(field) && !IsDefault(field.number); }
  bool HasUnread() const { return FirstUnread() != 0; }
  void Ignore(const Field& field) { unread_[field.number] = false; }
  void IgnoreRest() { ignores_rest_ = true; }

  int64_t Int(const Field& field);
  bool Bool(const Field& field) { return Int(field) != 0; }
  double Double(const Field& field);
  absl::string_view Bytes(const Field& field);
  // The name of an enumeration's value: the field's own, or one of those that it lists.
  absl::string_view Enum(const Field& field) { return EnumName(field, Int(field)); }
  absl::string_view EnumName(const Field& field, int64_t value);
  // An embedded message, unparsed.
  absl::string_view Embedded(const Field& field);

  // Repeated fields. More than `most` items are a failure.
  Dims Ints(const Field& field, int64_t most = kMaxRank);
  void EachBytes(const Field& field, int64_t most, absl::FunctionRef<void(absl::string_view)> item);
  void Each(const Field& field, int64_t most, absl::FunctionRef<void(Message&)> item);
  // Stores numbers as `width` bytes each. A failure unless they fill `to` exactly.
  void ReadArray(const Field& field, size_t width, absl::Span<std::byte> to);

 private:
  // No field of hlo.proto has a higher number.
  static constexpr int kNumbers = 128;

  struct Entry {
    uint32_t number, wire_type;
    uint32_t begin, payload, end;  // Offsets.
  };
  struct Occurrences {
    Entry last;
    uint32_t first;
  };

  // Calls `visit` with each entry between two offsets, until a failure.
  template <typename Visit>
  void Walk(uint32_t begin, uint32_t end, const Visit& visit);
  // The payloads of a field's entries, each of one of two wire types.
  template <typename Visit>
  void EachPayload(const Field& field, uint32_t wire_type, const Visit& visit);
  template <typename Visit>
  void EachVarint(const Field& field, const Visit& visit);
  absl::string_view LastPayload(const Field& field, uint32_t wire_type);
  absl::string_view PayloadOf(const Entry& entry) const;
  bool IsDefault(int number) const;
  // Zero if there is none.
  int FirstUnread() const;
  void FailMalformed(const Field& field);
  void FailTooMany(const Field& field, int64_t most);

  absl::string_view bytes_;
  absl::string_view type_;
  absl::Status& status_;
  std::bitset<kNumbers> present_, unread_;
  int beyond_ = 0;  // A number that is too high to be known.
  bool ignores_rest_ = false;
  std::array<Occurrences, kNumbers> fields_;  // Set only where present.
};

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_MESSAGE_H_
