// Aligns two sequences on a 12x12 grid of threads, and checks the score by dynamic programming.
//   bazel run //examples/alignment [-- [--emit_hlo] [PATTERN TEXT]]
// Without sequences it takes 1,000 random letters and a mutated copy. --emit_hlo prints the program
// instead, for `xla_like run` or `xla_like simulate`.

#include <iostream>
#include <string>
#include <vector>

#include "xla_like/core/status.h"
#include "xla_like/examples/alignment/reference.h"
#include "xla_like/examples/alignment/wavefront.h"
#include "xla_like/hlo/printer.h"

namespace xla_like::alignment {
namespace {

absl::Status EmitHlo(const std::string& pattern, const std::string& text) {
  XL_ASSIGN_OR_RETURN(const auto module, BuildWavefrontModule(pattern.size(), text.size(), {}, {}));
  std::cout << PrintModule(*module);
  return absl::OkStatus();
}

absl::Status Align(const std::string& pattern, const std::string& text) {
  XL_ASSIGN_OR_RETURN(const int64_t score, WavefrontScore(pattern, text, {}, {}));
  const int64_t expected = DynamicProgrammingScore(pattern, text, {});
  std::cout << pattern.size() << " letters against " << text.size() << ": a penalty of " << score
            << " by wavefronts on 12x12 ranks, and of " << expected << " by dynamic programming\n";
  return score == expected ? absl::OkStatus() : absl::InternalError("the scores differ");
}

}  // namespace
}  // namespace xla_like::alignment

int main(int argc, char** argv) {
  namespace alignment = xla_like::alignment;
  std::vector<std::string> sequences(argv + 1, argv + argc);
  const bool emits_hlo = std::erase(sequences, "--emit_hlo") > 0;
  if (sequences.empty()) {
    std::mt19937 random(1);
    sequences.push_back(alignment::RandomDna(1000, random));
    sequences.push_back(alignment::Mutated(sequences[0], 0.03, random));
  }
  if (sequences.size() != 2) {
    std::cerr << "Usage: alignment [--emit_hlo] [PATTERN TEXT]\n";
    return 2;
  }
  const absl::Status status =
      (emits_hlo ? alignment::EmitHlo : alignment::Align)(sequences[0], sequences[1]);
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
