// A cursor over HLO text.

#ifndef XLA_LIKE_HLO_TEXT_SCANNER_H_
#define XLA_LIKE_HLO_TEXT_SCANNER_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// Reads skip the spaces and comments before them. The first failure is kept and moves the cursor to
// the end, where reads return empty values: callers need to check ok() only before they rely on
// one.
class Scanner {
 public:
  explicit Scanner(const SourceText& source) : source_(source), text_(source.text) {}

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  // Messages start with this instruction. Empty names mean none.
  void SetInstruction(absl::string_view opcode, absl::string_view name) {
    opcode_ = opcode;
    name_ = name;
  }
  void Fail(size_t offset, const absl::Status& error);
  // "expected `what`, found" whatever comes next.
  void FailExpecting(absl::string_view what);

  // The offset of the next thing to read.
  size_t Mark();
  void Rewind(size_t offset) { offset_ = ok() ? offset : text_.size(); }
  absl::string_view TextSince(size_t offset) const {
    return text_.substr(offset, offset_ - offset);
  }
  size_t offset() const { return offset_; }
  size_t remaining() const { return text_.size() - offset_; }
  // Linear in all, while the offsets grow.
  SourcePosition PositionOf(size_t offset);

  bool AtEnd() { return Mark() == text_.size(); }
  // Zero at the end.
  char Peek() { return text_.data()[Mark()]; }
  // Without skipping anything.
  char PeekAdjacent() const { return text_.data()[offset_]; }
  bool Consume(char c);
  bool Consume(absl::string_view text);
  void Expect(char c);
  void Expect(absl::string_view text);
  // Only where no more of a name follows.
  bool ConsumeWord(absl::string_view word);

  // Letters, digits and `_.-`, after an optional `%`, which is dropped. Empty if there is none.
  absl::string_view TryName();
  absl::string_view Name(absl::string_view what);
  // The longest run of letters, digits and `extra`.
  absl::string_view Run(absl::string_view extra);
  int64_t Integer();
  bool Boolean();
  // In double or single quotes, with C escapes.
  std::string String();
  // The text of a string, a bracketed group or a word, with any groups that adjoin it.
  absl::string_view RawValue();
  std::string StringOrRawValue() {
    return Peek() == '"' || Peek() == '\'' ? String() : std::string(RawValue());
  }

  // Calls `item` for each item of a list whose opening bracket has been read. A comma may be last.
  template <typename Item>
  void ItemsUntil(char close, const Item& item) {
    while (ok() && !Consume(close)) {
      item();
      if (Peek() != close && !Consume(',')) FailExpecting(std::string("',' or '") + close + "'");
    }
  }
  template <typename Item>
  void List(char open, char close, const Item& item) {
    Expect(open);
    ItemsUntil(close, item);
  }
  Dims Integers(char open = '{', char close = '}');

 private:
  bool SkipComment();
  void SkipString();
  void SkipGroup();

  const SourceText& source_;
  absl::string_view text_;  // Followed by a zero byte.
  size_t offset_ = 0;
  absl::Status status_;
  absl::string_view opcode_, name_;
  size_t counted_to_ = 0;
  size_t line_start_ = 0;
  int32_t line_ = 1;
};

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_SCANNER_H_
