#include "xla_like/io/npy_header.h"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/size_limits.h"
#include "xla_like/hlo/text/other_formats.h"

namespace xla_like {
namespace {

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr int kDataAlignment = 64;

// A descr without its byte order.
std::string TypeCode(ElementType type) {
  const bool raw = IsFromMlDtypes(type) && type != ElementType::kF8E5M2;
  constexpr absl::string_view kKindOfClass = "biufc";
  return (raw ? 'V' : kKindOfClass[static_cast<int>(ClassOf(type))]) +
         std::to_string(ByteWidth(type));
}

absl::string_view CodeOf(absl::string_view descr) {
  return descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
}

// Reads the Python dictionary that NumPy writes. Each method returns whether it found its part.
class DictionaryParser {
 public:
  explicit DictionaryParser(absl::string_view text) : rest_(text) {}

  bool Parse(NpyHeader& header) {
    bool descr = false, order = false, shape = false;
    if (!Take("{")) return false;
    for (std::string key; TakeString(key) && Take(":"); Take(",")) {
      if (key == "descr") {
        descr = TakeString(header.descr);
      } else if (key == "fortran_order") {
        header.fortran_order = Take("True");
        order = header.fortran_order || Take("False");
      } else if (key == "shape") {
        shape = TakeDims(header.dims);
      }
    }
    return descr && order && shape && Take("}");
  }

 private:
  bool Take(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  std::optional<absl::string_view> TakeBetween(absl::string_view open, char close) {
    if (!Take(open)) return std::nullopt;
    const size_t end = rest_.find(close);
    if (end == absl::string_view::npos) return std::nullopt;
    const absl::string_view inside = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return inside;
  }

  bool TakeString(std::string& to) {
    std::optional<absl::string_view> text = TakeBetween("'", '\'');
    if (!text) text = TakeBetween("\"", '"');
    to = std::string(text.value_or(""));
    return text.has_value();
  }

  bool TakeDims(Dims& dims) {
    const std::optional<absl::string_view> list = TakeBetween("(", ')');
    if (!list) return false;
    dims.clear();
    for (absl::string_view item : absl::StrSplit(*list, ',', absl::SkipWhitespace())) {
      // Python 2 ended long integers with an L.
      if (!absl::SimpleAtoi(absl::StripSuffix(item, "L"), &dims.emplace_back())) return false;
    }
    return true;
  }

  absl::string_view rest_;
};

std::string Excerpt(absl::string_view header) {
  std::string text(absl::StripAsciiWhitespace(header).substr(0, 200));
  std::ranges::replace_if(text, std::not_fn(absl::ascii_isprint), '?');
  return text;
}

absl::Status NotAnArray(const File& file, int64_t file_bytes) {
  std::string start(std::min<int64_t>(file_bytes, 16), '\0');
  XL_RETURN_IF_ERROR(file.ReadAt(0, start.size(), start.data()));
  const absl::string_view format = DescribeOtherFormat(start);
  return InvalidArgument(file.name(), " is not a .npy file",
                         format.empty() ? "; write it with numpy.save" : ", but ", format);
}

}  // namespace

bool NpyHeader::Holds(ElementType type) const {
  const absl::string_view code = CodeOf(descr);
  return code == TypeCode(type) ||
         (IsFromMlDtypes(type) && code == absl::StrCat("V", ByteWidth(type)));
}

std::string NpyHeader::ShapeText() const {
  std::vector<absl::string_view> names;
  for (const ElementTypeInfo& info : kElementTypes) {
    if (Holds(info.type)) names.push_back(info.name);
  }
  const std::string type = names.size() == 1 ? std::string(names[0]) : "'" + Excerpt(descr) + "'";
  return absl::StrCat(type, "[", absl::StrJoin(dims, ","), "]");
}

absl::StatusOr<NpyHeader> ReadNpyHeader(const File& file) {
  if (lseek(file.descriptor(), 0, SEEK_CUR) < 0) {
    return InvalidArgument(file.name(),
                           " is a stream, but each rank reads its own part; save it first");
  }
  struct {
    char magic[kMagic.size()];
    uint8_t major_version, minor_version;
    uint32_t length;  // Version 1 has only its first two bytes.
  } start = {};
  XL_ASSIGN_OR_RETURN(const int64_t file_bytes, file.Size());
  XL_RETURN_IF_ERROR(file.ReadAt(0, std::min<int64_t>(file_bytes, sizeof(start)), &start));
  if (absl::string_view(start.magic, kMagic.size()) != kMagic) {
    return NotAnArray(file, file_bytes);
  }
  if (start.major_version < 1 || start.major_version > 3) {
    return InvalidArgument(file.name(), " is in version ", start.major_version,
                           " of the .npy format; versions 1 to 3 are read");
  }
  const bool short_length = start.major_version == 1;
  const int64_t length = short_length ? start.length & 0xFFFF : start.length;
  NpyHeader header = {.data_offset = int64_t{sizeof(start)} - (short_length ? 2 : 0) + length};
  if (length > kMaxNpyHeaderBytes) {
    return InvalidArgument(file.name(), " has a header of ", length, " bytes; the limit is ",
                           kMaxNpyHeaderBytes);
  }
  if (header.data_offset > file_bytes) {
    return InvalidArgument(file.name(), " is cut short: it ends within its header");
  }
  std::string text(length, '\0');
  XL_RETURN_IF_ERROR(file.ReadAt(header.data_offset - length, length, text.data()));
  if (!DictionaryParser(text).Parse(header)) {
    return InvalidArgument(file.name(), " does not hold a plain array; its header is ",
                           Excerpt(text));
  }
  if (!Shape(ElementType::kU8, header.dims).FitsLimits()) {
    return InvalidArgument(file.name(), ": expected a shape with no negative size, at most ",
                           kMaxRank, " dimensions and at most 2^48 elements, found the header ",
                           Excerpt(text));
  }
  return header;
}

std::string FormatNpyHeader(const Shape& shape) {
  const bool has_order = ByteWidth(shape.type()) > 1 || IsFromMlDtypes(shape.type());
  std::string text =
      absl::StrCat("{'descr': '", has_order ? "<" : "|", TypeCode(shape.type()),
                   "', 'fortran_order': False, 'shape': (", absl::StrJoin(shape.dims(), ", "),
                   shape.rank() == 1 ? "," : "", "), }");
  const size_t unpadded = kMagic.size() + 4 + text.size() + 1;
  text.append(kDataAlignment - unpadded % kDataAlignment, ' ') += '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(text.size()),
                                     static_cast<char>(text.size() >> 8)};
  return absl::StrCat(kMagic, absl::string_view(version_and_length, 4), text);
}

}  // namespace xla_like
