#include "xla_like/testing/internal/news.h"

#include "absl/strings/str_cat.h"

namespace xla_like::test::internal {
namespace {

std::string Word(int64_t value) { return {reinterpret_cast<const char*>(&value), sizeof(value)}; }

int64_t TakeWord(absl::string_view& bytes) {
  int64_t value = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof(value)));
  return value;
}

}  // namespace

std::string Encode(const testing::TestPartResult& result, absl::string_view suffix) {
  const absl::string_view file = absl::NullSafeStringView(result.file_name());
  return absl::StrCat(Word(result.type()), Word(result.line_number()), Word(file.size()), file,
                      result.message(), suffix);
}

testing::TestPartResult DecodeAssertion(absl::string_view bytes, absl::string_view prefix,
                                        absl::string_view suffix) {
  const auto type = static_cast<testing::TestPartResult::Type>(TakeWord(bytes));
  const int line = static_cast<int>(TakeWord(bytes));
  const int64_t file_bytes = TakeWord(bytes);
  return {type, std::string(bytes.substr(0, file_bytes)).c_str(), line,
          absl::StrCat(prefix, bytes.substr(file_bytes), suffix).c_str()};
}

std::string Encode(const Array& array) {
  std::string bytes = Word(static_cast<int>(array.type)) + Word(array.dims.size());
  for (int64_t dim : array.dims) bytes += Word(dim);
  return bytes + array.bytes;
}

Array DecodeArray(absl::string_view bytes) {
  Array array = {static_cast<ElementType>(TakeWord(bytes))};
  array.dims.resize(TakeWord(bytes));
  for (int64_t& dim : array.dims) dim = TakeWord(bytes);
  array.bytes = std::string(bytes);
  return array;
}

std::string Encode(const absl::Status& status) {
  return absl::StrCat(Word(status.raw_code()), status.message());
}

absl::Status DecodeStatus(absl::string_view bytes) {
  const auto code = static_cast<absl::StatusCode>(TakeWord(bytes));
  return {code, bytes};
}

}  // namespace xla_like::test::internal
