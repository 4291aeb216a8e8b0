// Small random changes to an input.

#ifndef XLA_LIKE_TESTS_FUZZ_MUTATION_H_
#define XLA_LIKE_TESTS_FUZZ_MUTATION_H_

#include <cstdint>
#include <iterator>
#include <string>

#include "tests/fuzz/target.h"

namespace xla_like::fuzz {

// `items` is not empty.
auto& Any(auto& items, Random& random) { return items[random() % std::size(items)]; }

// Mostly a small one, and otherwise one at which something may overflow.
int64_t AnyNumber(Random& random);

void MutateBytes(std::string& input, Random& random);

// Works on lines, words and numbers. A word gives way to another of the text's, or of its own list
// in `alternatives`.
void MutateText(std::string& input, const std::vector<Strings>& alternatives, Random& random);

}  // namespace xla_like::fuzz

#endif  // XLA_LIKE_TESTS_FUZZ_MUTATION_H_
