// Where an instruction came from, for errors and the flight recorder.

#ifndef XLA_LIKE_HLO_SOURCE_LINES_H_
#define XLA_LIKE_HLO_SOURCE_LINES_H_

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "xla_like/hlo/module.h"

namespace xla_like {

// For the instructions of one module.
class SourceLines {
 public:
  // "train.py:12, step.hlo:34": the line of the program that made the module, and that of the
  // module's own text. Either may be missing.
  std::string Of(const HloInstruction& instruction);
  // "train.py:12", or nothing.
  std::string InProgram(const HloModule& module, const Annotations& annotations);

 private:
  // The row of a stack frame table, by title and number. Empty if there is none.
  absl::string_view Row(absl::string_view title, absl::string_view number) const;

  std::optional<std::map<std::pair<absl::string_view, absl::string_view>, absl::string_view>> rows_;
};

// `error`, with a last line that says where in the program the annotations point, if anywhere.
absl::Status WithProgramLine(const absl::Status& error, const HloModule& module,
                             const Annotations& annotations);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_SOURCE_LINES_H_
