// What the fuzzers of HLO text and of protos share.

#ifndef XLA_LIKE_TESTS_FUZZ_MODULES_H_
#define XLA_LIKE_TESTS_FUZZ_MODULES_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tests/fuzz/target.h"
#include "xla_like/hlo/module.h"

namespace xla_like::fuzz {

// Our own modules, and the files that match the shell pattern in $XLA_LIKE_MORE_SEEDS.
Strings ModuleTexts();

// Lists of words that can stand in for one another.
const std::vector<Strings>& HloAlternatives();

// Returns whether the verifier accepts what `read` gives. If so, the module must print as a text
// that reads back the same, and stay valid through every pass. A small one also runs, and integers
// must come out the same without the optimising passes.
bool TryModule(absl::FunctionRef<absl::StatusOr<std::unique_ptr<HloModule>>()> read);

}  // namespace xla_like::fuzz

#endif  // XLA_LIKE_TESTS_FUZZ_MODULES_H_
