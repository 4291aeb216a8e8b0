// Names the files that people give in place of the one that is wanted.

#ifndef XLA_LIKE_HLO_TEXT_OTHER_FORMATS_H_
#define XLA_LIKE_HLO_TEXT_OTHER_FORMATS_H_

#include "absl/strings/string_view.h"

namespace xla_like {

// What a file that begins with `start` is, and what to do about it, in words that can follow
// "found". Empty if that is not known. The first 16 bytes are enough.
absl::string_view DescribeOtherFormat(absl::string_view start);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_OTHER_FORMATS_H_
