// Joins a target to libFuzzer. Only fuzz.py compiles this.

#include <cstddef>
#include <cstdint>

#include "tests/fuzz/target.h"

namespace fuzz = xla_like::fuzz;

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::TheTarget().run({reinterpret_cast<const char*>(data), size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  fuzz::Random random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  std::string input(reinterpret_cast<const char*>(data), size);
  fuzz::TheTarget().mutate(input, random);
  return input.copy(reinterpret_cast<char*>(data), max_size);
}

// Abseil's and Protocol Buffers' containers poison their spare room only in instrumented code, and
// code of both kinds shares them here.
const char* __asan_default_options() {
  return "allow_user_poisoning=0:detect_container_overflow=0:detect_stack_use_after_return=0:"
         "malloc_context_size=4:quarantine_size_mb=32";
}

const char* __ubsan_default_options() { return "print_stacktrace=1"; }
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
