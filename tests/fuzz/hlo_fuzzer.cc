// HLO text, through the parser, verifier, printer, passes, lowering and kernels.

#include "tests/fuzz/modules.h"
#include "tests/fuzz/mutation.h"
#include "xla_like/hlo/parser.h"

namespace xla_like::fuzz {
namespace {

Strings Words() {
  Strings words = {"ENTRY ",
                   "ROOT ",
                   "HloModule m, ",
                   "/*",
                   "*/",
                   "//",
                   "\r\n",
                   "\xEF\xBB\xBF",
                   "<=[",
                   "]T(",
                   "{...}",
                   "{}",
                   "()",
                   "#0",
                   "-start",
                   "-done",
                   ", channel_id=1",
                   ", use_global_device_ids=true",
                   ", replica_groups={}",
                   ", control-predecessors={",
                   ", sharding={replicated}",
                   "{0,1}",
                   "{1,0}"};
  for (const Strings& list : HloAlternatives()) words.insert(words.end(), list.begin(), list.end());
  return words;
}

}  // namespace

Target TheTarget() {
  return {
      .run = [](absl::string_view text) { return TryModule([&] { return ParseModule(text); }); },
      .seeds = ModuleTexts,
      .words = Words,
      .mutate = [](std::string& text,
                   Random& random) { MutateText(text, HloAlternatives(), random); },
      .mutations_in_test = 3000};
}

}  // namespace xla_like::fuzz
