#include "xla_like/hlo/text/scanner.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

bool IsNameByte(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-'; }
bool Opens(char c) { return c == '{' || c == '(' || c == '['; }
bool Closes(char c) { return c == '}' || c == ')' || c == ']'; }

}  // namespace

void Scanner::Fail(size_t offset, const absl::Status& error) {
  if (!ok()) return;
  // What is missing at the end belongs after the last thing written.
  offset = std::min(offset, absl::StripTrailingAsciiWhitespace(text_).size());
  const absl::string_view kind = opcode_.empty() ? "instruction" : opcode_;
  status_ = ErrorAt(source_, PositionOf(offset),
                    name_.empty() ? error : WithContext(error, kind, " \"", name_, "\""));
  offset_ = text_.size();
}

void Scanner::FailExpecting(absl::string_view what) {
  constexpr size_t kLongestQuote = 40;
  const size_t begin = Mark();
  size_t end = begin;
  while (end - begin < kLongestQuote && IsNameByte(text_.data()[end])) ++end;
  const absl::string_view next = text_.substr(begin, std::max<size_t>(end - begin, 1));
  Fail(begin, InvalidArgument("expected ", what, ", found ",
                              AtEnd() ? "the end of the text"
                                      : absl::StrCat("'", absl::CHexEscape(next), "'")));
}

bool Scanner::SkipComment() {
  const absl::string_view rest = text_.substr(offset_);
  if (absl::StartsWith(rest, "//")) {
    offset_ += std::min(rest.find_first_of("\r\n"), rest.size());
    return true;
  }
  if (!absl::StartsWith(rest, "/*")) return false;
  const size_t end = rest.find("*/", 2);
  if (end == absl::string_view::npos) {
    Fail(offset_, InvalidArgument("expected '*/' to end this comment, found the end of the text"));
    return false;
  }
  offset_ += end + 2;
  return true;
}

size_t Scanner::Mark() {
  do {
    while (absl::ascii_isspace(PeekAdjacent())) ++offset_;
  } while (PeekAdjacent() == '/' && SkipComment());
  return offset_;
}

SourcePosition Scanner::PositionOf(size_t offset) {
  if (offset < counted_to_) {
    counted_to_ = line_start_ = 0;
    line_ = 1;
  }
  const absl::string_view before = text_.substr(0, offset);
  for (size_t end; (end = before.find('\n', counted_to_)) != absl::string_view::npos; ++line_) {
    counted_to_ = line_start_ = end + 1;
  }
  counted_to_ = offset;
  return {line_, static_cast<int32_t>(offset - line_start_ + 1)};
}

bool Scanner::Consume(char c) {
  if (Peek() != c) return false;
  ++offset_;
  return true;
}

bool Scanner::Consume(absl::string_view text) {
  if (!absl::StartsWith(text_.substr(Mark()), text)) return false;
  offset_ += text.size();
  return true;
}

void Scanner::Expect(char c) {
  if (!Consume(c)) Expect(absl::string_view(&c, 1));
}

void Scanner::Expect(absl::string_view text) {
  if (!Consume(text)) FailExpecting(absl::StrCat("'", text, "'"));
}

bool Scanner::ConsumeWord(absl::string_view word) {
  if (!Consume(word)) return false;
  if (!IsNameByte(PeekAdjacent())) return true;
  offset_ -= word.size();
  return false;
}

absl::string_view Scanner::TryName() {
  Consume('%');
  const size_t begin = offset_;
  while (IsNameByte(PeekAdjacent())) ++offset_;
  return TextSince(begin);
}

absl::string_view Scanner::Name(absl::string_view what) {
  const absl::string_view name = TryName();
  if (name.empty()) FailExpecting(what);
  return name;
}

absl::string_view Scanner::Run(absl::string_view extra) {
  const size_t begin = Mark();
  while (absl::ascii_isalnum(PeekAdjacent()) || absl::StrContains(extra, PeekAdjacent())) ++offset_;
  return TextSince(begin);
}

int64_t Scanner::Integer() {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text_.data() + Mark(), text_.end(), value);
  if (error != std::errc()) {
    FailExpecting(error == std::errc::result_out_of_range ? "a 64-bit integer" : "an integer");
    return 0;
  }
  offset_ = end - text_.data();
  return value;
}

bool Scanner::Boolean() {
  if (ConsumeWord("true")) return true;
  if (!ConsumeWord("false")) FailExpecting("true or false");
  return false;
}

void Scanner::SkipString() {
  const char quote = PeekAdjacent();
  for (size_t i = offset_ + 1; i < text_.size(); i += text_[i] == '\\' ? 2 : 1) {
    if (text_[i] == quote) {
      offset_ = i + 1;
      return;
    }
  }
  Fail(offset_, InvalidArgument("expected this string to be closed, found the end of the text"));
}

std::string Scanner::String() {
  if (Peek() != '"' && Peek() != '\'') FailExpecting("a string");
  const size_t begin = Mark();
  SkipString();
  std::string value, problem;
  if (ok() && !absl::CUnescape(text_.substr(begin + 1, offset_ - begin - 2), &value, &problem)) {
    Fail(begin, InvalidArgument("expected a string with C escapes, found: ", problem));
  }
  return value;
}

void Scanner::SkipGroup() {
  const size_t begin = offset_;
  int64_t depth = 0;
  do {
    const char c = PeekAdjacent();
    if (offset_ == text_.size()) {
      return Fail(begin, InvalidArgument("expected this bracket to be closed, found the end of "
                                         "the text"));
    }
    if (c == '"') {
      SkipString();
    } else if ((c != '/' || !SkipComment()) && ok()) {
      depth += Opens(c) - Closes(c);
      ++offset_;
    }
  } while (depth > 0);
}

absl::string_view Scanner::RawValue() {
  const size_t begin = Mark();
  while (true) {
    const char c = PeekAdjacent();
    if (c == '"') {
      SkipString();
    } else if (Opens(c)) {
      SkipGroup();
    } else if (IsNameByte(c) || c == '>' || c == '?' || c == '%') {
      ++offset_;
      continue;
    } else {
      break;
    }
    if (!Opens(PeekAdjacent())) break;
  }
  if (offset_ == begin) FailExpecting("a value");
  return TextSince(begin);
}

Dims Scanner::Integers(char open, char close) {
  Dims values;
  List(open, close, [&] { values.push_back(Integer()); });
  return values;
}

}  // namespace xla_like
