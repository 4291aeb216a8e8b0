#include "xla_like/examples/alignment/reference.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

namespace xla_like::alignment {

int64_t DynamicProgrammingScore(absl::string_view pattern, absl::string_view text,
                                Penalties penalties) {
  constexpr int64_t kNever = std::numeric_limits<int64_t>::max() / 2;
  const auto gap = [&](int64_t closed, int64_t open) {
    return std::min(closed + penalties.gap_open, open) + penalties.gap_extend;
  };
  std::vector<int64_t> best(text.size() + 1, kNever), deleting = best;
  for (size_t i = 0; i <= pattern.size(); ++i) {
    int64_t inserting = kNever, diagonal = kNever;
    for (size_t j = 0; j <= text.size(); ++j) {
      int64_t paired = i + j == 0 ? 0 : diagonal;
      if (i > 0 && j > 0 && pattern[i - 1] != text[j - 1]) paired += penalties.mismatch;
      if (j > 0) inserting = gap(best[j - 1], inserting);
      deleting[j] = gap(best[j], deleting[j]);
      diagonal = std::exchange(best[j], std::min({paired, inserting, deleting[j]}));
    }
  }
  return best.back();
}

std::string RandomDna(int64_t length, std::mt19937& random) {
  std::string dna(length, '\0');
  for (char& letter : dna) letter = "ACGT"[random() % 4];
  return dna;
}

std::string Mutated(absl::string_view dna, double chance, std::mt19937& random) {
  std::string mutated;
  for (size_t i = 0; i < dna.size(); ++i) {
    mutated += dna[i];
    if (!std::bernoulli_distribution(chance)(random)) continue;
    const uint32_t kind = random() % 3, count = kind == 0 ? 1 : 1 + random() % 4;
    if (kind != 1) mutated += RandomDna(count, random);
    if (kind != 2) i += count;
  }
  return mutated;
}

}  // namespace xla_like::alignment
