// JSON values, behind a header that is quick to compile.

#ifndef XLA_LIKE_IO_JSON_H_
#define XLA_LIKE_IO_JSON_H_

#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace xla_like {

// A value to print: Json::Object({{"op", "all-reduce"}, {"bytes", 64}}).text().
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json(bool value);
  Json(double value);
  template <std::integral Integer>
  Json(Integer value) : text_(std::to_string(value)) {}
  // Bytes that are not UTF-8 become U+FFFD.
  Json(absl::string_view value);
  Json(const char* value) : Json(absl::string_view(value)) {}
  Json(const std::string& value) : Json(absl::string_view(value)) {}

  static Json Array(const std::vector<Json>& elements);
  static Json Object(const Members& members);

  const std::string& text() const { return text_; }

 private:
  Json() = default;

  std::string text_;
};

// Null, arrays and objects are all `std::monostate`.
using JsonScalar = std::variant<std::monostate, bool, double, std::string>;

// The members of the object that `text` holds.
absl::StatusOr<std::map<std::string, JsonScalar>> ParseJsonObject(absl::string_view text);

}  // namespace xla_like

#endif  // XLA_LIKE_IO_JSON_H_
