// What the wavefront program is checked with.

#ifndef XLA_LIKE_EXAMPLES_ALIGNMENT_REFERENCE_H_
#define XLA_LIKE_EXAMPLES_ALIGNMENT_REFERENCE_H_

#include <cstdint>
#include <random>
#include <string>

#include "absl/strings/string_view.h"
#include "xla_like/examples/alignment/wavefront.h"

namespace xla_like::alignment {

// Fills the whole table, a row at a time.
int64_t DynamicProgrammingScore(absl::string_view pattern, absl::string_view text,
                                Penalties penalties);

std::string RandomDna(int64_t length, std::mt19937& random);
// After each letter, with this chance, comes a replacement, or an insertion or deletion of a few.
std::string Mutated(absl::string_view dna, double chance, std::mt19937& random);

}  // namespace xla_like::alignment

#endif  // XLA_LIKE_EXAMPLES_ALIGNMENT_REFERENCE_H_
