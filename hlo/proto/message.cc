#include "xla_like/hlo/proto/message.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <cstring>

#include "xla_like/core/status.h"

namespace xla_like::hlo_proto {
namespace {

using google::protobuf::io::CodedInputStream;
using Wire = google::protobuf::internal::WireFormatLite;

constexpr uint32_t kVarint = Wire::WIRETYPE_VARINT;
constexpr uint32_t kDelimited = Wire::WIRETYPE_LENGTH_DELIMITED;

CodedInputStream StreamOf(absl::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
}

// Leaves `payload` at where the value starts, after its length.
bool SkipValue(CodedInputStream& in, uint32_t wire_type, int& payload) {
  uint64_t number = 0;
  if (wire_type == kDelimited && !in.ReadVarint64(&number)) return false;
  payload = in.CurrentPosition();
  switch (wire_type) {
    case kVarint:
      return in.ReadVarint64(&number);
    case kDelimited:
      return number <= INT32_MAX && in.Skip(static_cast<int>(number));
    case Wire::WIRETYPE_FIXED32:
      return in.Skip(4);
    case Wire::WIRETYPE_FIXED64:
      return in.Skip(8);
    default:
      return false;
  }
}

}  // namespace

template <typename Visit>
void Message::Walk(uint32_t begin, uint32_t end, const Visit& visit) {
  CodedInputStream in = StreamOf(bytes_.substr(begin, end - begin));
  for (uint32_t at = begin; at < end && ok();) {
    const uint32_t tag = in.ReadTagNoLastTag();
    const uint32_t number = Wire::GetTagFieldNumber(tag);
    const uint32_t wire_type = Wire::GetTagWireType(tag);
    int payload = 0;
    if (number == 0 || !SkipValue(in, wire_type, payload)) {
      return Fail(InvalidArgument("expected a well-formed ", type_,
                                  ", found bytes that are damaged or cut short"));
    }
    const Entry entry = {number, wire_type, at, begin + payload, begin + in.CurrentPosition()};
    visit(entry);
    at = entry.end;
  }
}

template <typename Visit>
void Message::EachPayload(const Field& field, uint32_t wire_type, const Visit& visit) {
  if (!Has(field)) return;
  Ignore(field);
  const auto visit_own = [&](const Entry& entry) {
    if (entry.number != field.number) return;
    if (entry.wire_type != wire_type && entry.wire_type != kDelimited) return FailMalformed(field);
    visit(PayloadOf(entry));
  };
  const auto& [last, first] = fields_[field.number];
  first == last.begin ? visit_own(last) : Walk(first, last.end, visit_own);
}

template <typename Visit>
void Message::EachVarint(const Field& field, const Visit& visit) {
  EachPayload(field, kVarint, [&](absl::string_view packed) {
    CodedInputStream in = StreamOf(packed);
    for (uint64_t value = 0; in.CurrentPosition() < packed.size() && ok();) {
      in.ReadVarint64(&value) ? visit(value) : FailMalformed(field);
    }
  });
}

// NOLINTNEXTLINE(*-member-init): filling `fields_` would cost more than reading most messages.
Message::Message(absl::string_view bytes, absl::string_view type, absl::Status& status)
    : bytes_(bytes), type_(type), status_(status) {
  if (bytes.empty()) return;
  Walk(0, bytes.size(), [&](const Entry& entry) {
    if (entry.number >= kNumbers) {
      beyond_ = static_cast<int>(entry.number);
      return;
    }
    if (!present_[entry.number]) fields_[entry.number].first = entry.begin;
    present_[entry.number] = true;
    fields_[entry.number].last = entry;
  });
  unread_ = present_;
}

Message::~Message() {
  const int number = ignores_rest_ || !ok() ? 0 : FirstUnread();
  if (number == 0) return;
  const Field* field = FindMember(type_, number);
  Fail(field != nullptr
           ? Unimplemented("the field ", field->name, " of ", type_, " is not supported here")
           : Unimplemented("the field number ", number, " of ", type_,
                           " is unknown, and may change the result"));
}

int Message::FirstUnread() const {
  for (size_t i = unread_._Find_first(); i < kNumbers; i = unread_._Find_next(i)) {
    if (!IsDefault(static_cast<int>(i))) return static_cast<int>(i);
  }
  return beyond_;
}

bool Message::IsDefault(int number) const {
  const auto& [last, first] = fields_[number];
  const absl::string_view payload = PayloadOf(last);
  return first == last.begin &&
         (last.wire_type == kDelimited ? payload.empty()
                                       : payload.find_first_not_of('\0') == payload.npos);
}

absl::string_view Message::PayloadOf(const Entry& entry) const {
  return {bytes_.data() + entry.payload, entry.end - entry.payload};
}

absl::string_view Message::LastPayload(const Field& field, uint32_t wire_type) {
  if (!Has(field)) return {};
  Ignore(field);
  const Entry& last = fields_[field.number].last;
  if (last.wire_type == wire_type) return PayloadOf(last);
  FailMalformed(field);
  return {};
}

void Message::FailMalformed(const Field& field) {
  Fail(InvalidArgument("expected the field ", field.name, " of ", type_, " to hold ",
                       field.repeated ? "a list of " : "one ", field.type, ", found other bytes"));
}

void Message::FailTooMany(const Field& field, int64_t most) {
  Fail(InvalidArgument("expected at most ", most, " items in the field ", field.name, " of ", type_,
                       ", found more"));
}

int64_t Message::Int(const Field& field) {
  const absl::string_view payload = LastPayload(field, kVarint);
  if (payload.size() <= 1) return payload.empty() ? 0 : payload[0];
  uint64_t value = 0;
  StreamOf(payload).ReadVarint64(&value);
  return static_cast<int64_t>(value);
}

double Message::Double(const Field& field) {
  uint64_t bits = 0;
  StreamOf(LastPayload(field, Wire::WIRETYPE_FIXED64)).ReadLittleEndian64(&bits);
  return Wire::DecodeDouble(bits);
}

absl::string_view Message::Bytes(const Field& field) { return LastPayload(field, kDelimited); }

absl::string_view Message::EnumName(const Field& field, int64_t value) {
  if (const Field* known = FindMember(field.type, value)) return known->name;
  Fail(Unimplemented("the value ", value, " in the field ", field.name, " of ", type_,
                     " is unknown"));
  return "";
}

absl::string_view Message::Embedded(const Field& field) {
  // No writer splits a message into several entries, though readers are meant to merge them.
  if (Has(field) && fields_[field.number].first != fields_[field.number].last.begin) {
    FailMalformed(field);
  }
  return Bytes(field);
}

Dims Message::Ints(const Field& field, int64_t most) {
  Dims values;
  EachVarint(field, [&](uint64_t value) {
    values.size() < most ? values.push_back(static_cast<int64_t>(value)) : FailTooMany(field, most);
  });
  return values;
}

void Message::EachBytes(const Field& field, int64_t most,
                        absl::FunctionRef<void(absl::string_view)> item) {
  int64_t count = 0;
  EachPayload(field, kDelimited, [&](absl::string_view payload) {
    ++count <= most ? item(payload) : FailTooMany(field, most);
  });
}

void Message::Each(const Field& field, int64_t most, absl::FunctionRef<void(Message&)> item) {
  EachBytes(field, most, [&](absl::string_view payload) {
    Message message(payload, field.type, status_);
    item(message);
  });
}

void Message::ReadArray(const Field& field, size_t width, absl::Span<std::byte> to) {
  size_t filled = 0;
  const auto store = [&](const void* from, size_t bytes) {
    if (bytes > 0 && filled + bytes <= to.size()) std::memcpy(&to[filled], from, bytes);
    filled += bytes;
  };
  const auto store_payload = [&](absl::string_view bytes) { store(bytes.data(), bytes.size()); };
  if (!field.repeated) {
    store_payload(Bytes(field));
  } else if (field.type == "float" || field.type == "double") {
    EachPayload(field, field.type == "float" ? Wire::WIRETYPE_FIXED32 : Wire::WIRETYPE_FIXED64,
                store_payload);
  } else if (width == 1) {
    EachVarint(field, [&](bool value) { store(&value, 1); });
  } else if (width == 4) {
    EachVarint(field, [&](uint32_t value) { store(&value, 4); });
  } else {
    EachVarint(field, [&](uint64_t value) { store(&value, 8); });
  }
  if (filled != to.size()) {
    Fail(InvalidArgument("expected ", to.size() / width, " elements in the field ", field.name,
                         " of ", type_, ", found ", filled / width));
  }
}

}  // namespace xla_like::hlo_proto
