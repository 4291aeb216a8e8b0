// What a fuzzer is. Its program links one definition of TheTarget, with libFuzzer or with
// replay_main.cc.

#ifndef XLA_LIKE_TESTS_FUZZ_TARGET_H_
#define XLA_LIKE_TESTS_FUZZ_TARGET_H_

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace xla_like::fuzz {

using Random = std::mt19937_64;
using Strings = std::vector<std::string>;

struct Target {
  // Returns whether the input was accepted. It aborts if the product misbehaves.
  bool (*run)(absl::string_view input);
  // Inputs that are accepted.
  Strings (*seeds)();
  // For libFuzzer's dictionary.
  Strings (*words)();
  // One change that is likely to leave the input well formed.
  void (*mutate)(std::string& input, Random& random);
  int mutations_in_test;
  // Inputs that must be refused, and that no unit test can give.
  Strings (*refused)() = [] { return Strings(); };
};

Target TheTarget();

inline void Require(bool holds, absl::string_view what) {
  if (holds) return;
  std::fprintf(stderr, "FINDING: %s\n", std::string(what).c_str());
  std::abort();
}

inline void Require(const absl::Status& status) { Require(status.ok(), status.message()); }

template <typename T>
T Required(absl::StatusOr<T> result) {
  Require(result.status());
  return *std::move(result);
}

}  // namespace xla_like::fuzz

#endif  // XLA_LIKE_TESTS_FUZZ_TARGET_H_
