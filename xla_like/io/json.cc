#include "xla_like/io/json.h"

#include <nlohmann/json.hpp>

#include "xla_like/core/status.h"

namespace xla_like {
namespace {

std::string Dump(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

JsonScalar ToScalar(const nlohmann::json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  return {};
}

}  // namespace

Json::Json(bool value) : text_(Dump(value)) {}
Json::Json(double value) : text_(Dump(value)) {}
Json::Json(absl::string_view value) : text_(Dump(std::string(value))) {}

Json Json::Array(const std::vector<Json>& elements) {
  Json array;
  array.text_ = "[";
  for (const Json& element : elements) {
    absl::StrAppend(&array.text_, &element == elements.data() ? "" : ", ", element.text_);
  }
  array.text_ += "]";
  return array;
}

Json Json::Object(const Members& members) {
  Json object;
  object.text_ = "{";
  for (const auto& member : members) {
    absl::StrAppend(&object.text_, &member == members.data() ? "" : ", ", Json(member.first).text_,
                    ": ", member.second.text_);
  }
  object.text_ += "}";
  return object;
}

absl::StatusOr<std::map<std::string, JsonScalar>> ParseJsonObject(absl::string_view text) {
  nlohmann::json object;
  try {
    object = nlohmann::json::parse(text.begin(), text.end());
  } catch (const nlohmann::json::exception& error) {
    return InvalidArgument(error.what());
  }
  if (!object.is_object()) return InvalidArgument("expected an object, found ", object.type_name());
  std::map<std::string, JsonScalar> members;
  for (const auto& [name, value] : object.items()) members[name] = ToScalar(value);
  return members;
}

}  // namespace xla_like
