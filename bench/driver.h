// What the peers' drivers share: their arguments, their buffers and their output.

#ifndef XLA_LIKE_BENCH_DRIVER_H_
#define XLA_LIKE_BENCH_DRIVER_H_

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>

#include "xla_like/cli/bench_method.h"

namespace xla_like::bench {

// `arguments` are the milliseconds for each cell, 1 to read the output or 0, and then an operation
// and a size for each cell. Rank 0 prints a JSON object a line.
inline void MeasureCells(Library& library, int rank, int num_ranks, std::span<char*> arguments) {
  const Settings settings = {std::stod(arguments[0]) / 1e3, std::stoi(arguments[1]) != 0};
  const auto allocate = [](int64_t bytes) {
    return std::shared_ptr<std::byte>(static_cast<std::byte*>(std::malloc(bytes + 1)), std::free);
  };
  for (size_t i = 2; i + 1 < arguments.size(); i += 2) {
    const Problem problem(OpNamed(arguments[i]), std::stoll(arguments[i + 1]), sizeof(float), rank,
                          num_ranks);
    const auto input = allocate(problem.input_bytes), output = allocate(problem.output_bytes);
    const Measurement result =
        Measure(library, problem, Arithmetic(), settings, input.get(), output.get());
    if (rank != 0) continue;
    std::printf("{\"median_us\": %f, \"wrong\": %ld}\n", result.median_us, result.wrong);
    std::fflush(stdout);
  }
}

}  // namespace xla_like::bench

#endif  // XLA_LIKE_BENCH_DRIVER_H_
