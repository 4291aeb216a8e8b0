// Runs a target without libFuzzer.
//
//   NAME_fuzzer                  its seeds, and the same mutations of them every time
//   NAME_fuzzer FILE...          those inputs
//   NAME_fuzzer --export DIR     writes DIR/dictionary, and the seeds to DIR/seeds

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "tests/fuzz/mutation.h"
#include "tests/fuzz/target.h"

namespace xla_like::fuzz {
namespace {

std::string last_words;

void SayLastWords(int signal) {
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool Run(const Target& target, const std::string& input) {
  last_words = absl::StrCat("The input was \"", absl::CEscape(input), "\"\n");
  return target.run(input);
}

void RunSeedsAndMutations(const Target& target) {
  const Strings seeds = target.seeds();
  Require(!seeds.empty(), "there are no seeds");
  for (const std::string& seed : seeds) Require(Run(target, seed), "a seed is refused");
  for (const std::string& bad : target.refused()) Require(!Run(target, bad), "it is accepted");
  Random random(1);
  int accepted = 0;
  for (int i = 0; i < target.mutations_in_test; ++i) {
    std::string input = Any(seeds, random);
    do {
      target.mutate(input, random);
    } while (random() % 3 == 0);
    accepted += Run(target, input);
  }
  std::cout << accepted << " of " << target.mutations_in_test << " mutations were accepted\n";
  Require(accepted > target.mutations_in_test / 20 && accepted < target.mutations_in_test,
          "the mutations do not try both good and bad inputs");
}

void Export(const Target& target, const std::string& folder) {
  int count = 0;
  for (const std::string& seed : target.seeds()) {
    Require((std::ofstream(absl::StrCat(folder, "/seeds/", count++)) << seed).good(),
            "cannot write a seed");
  }
  std::ofstream dictionary(folder + "/dictionary");
  for (const std::string& word : target.words()) {
    dictionary << '"';
    for (const uint8_t c : word) dictionary << absl::StrCat("\\x", absl::Hex(c, absl::kZeroPad2));
    dictionary << "\"\n";
  }
}

}  // namespace
}  // namespace xla_like::fuzz

int main(int argc, char** argv) {
  namespace fuzz = xla_like::fuzz;
  for (const int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTERM}) {
    std::signal(signal, fuzz::SayLastWords);
  }
  const fuzz::Strings arguments(argv + 1, argv + argc);
  if (arguments.empty()) {
    fuzz::RunSeedsAndMutations(fuzz::TheTarget());
  } else if (arguments.size() == 2 && arguments[0] == "--export") {
    fuzz::Export(fuzz::TheTarget(), arguments[1]);
  } else {
    for (const std::string& path : arguments) {
      std::ostringstream input;
      fuzz::Require((input << std::ifstream(path).rdbuf()).good(), "cannot read " + path);
      std::cout << path << (fuzz::Run(fuzz::TheTarget(), input.str()) ? ": accepted" : ": refused")
                << '\n';
    }
  }
}
