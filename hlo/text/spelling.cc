#include "xla_like/hlo/text/spelling.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

constexpr absl::string_view kUnsupportedOpcodes[] = {"batch-norm-grad",
                                                     "batch-norm-inference",
                                                     "batch-norm-training",
                                                     "dynamic-reshape",
                                                     "get-dimension-size",
                                                     "infeed",
                                                     "outfeed",
                                                     "ragged-dot",
                                                     "rng",
                                                     "rng-get-and-update-state",
                                                     "scaled-dot",
                                                     "set-dimension-size",
                                                     "shuffle",
                                                     "stochastic-convert"};

}  // namespace

std::string Quoted(absl::string_view text) { return absl::StrCat("\"", absl::CEscape(text), "\""); }

std::string Identifier(absl::string_view name) {
  std::string result = name.empty() || !absl::ascii_isalpha(name[0]) ? "_" : "";
  if (!name.empty() && name[0] == '_') result.clear();
  for (char c : name) result += absl::ascii_isalnum(c) || c == '.' || c == '-' ? c : '_';
  return result;
}

absl::Status UnknownOpcode(absl::string_view name) {
  constexpr size_t kLongestQuote = 100;
  if (std::ranges::count(kUnsupportedOpcodes, name) > 0) {
    return Unimplemented("the opcode ", name, " is not supported");
  }
  return InvalidArgument("expected an opcode, found the unknown '",
                         absl::CHexEscape(name.substr(0, kLongestQuote)), "'");
}

}  // namespace xla_like
