// Times one feature through the C++ API, for table.py. Arrays come and go as files of raw bytes, so
// that it can check them.

#ifndef XLA_LIKE_BENCH_FEATURES_API_TIMES_H_
#define XLA_LIKE_BENCH_FEATURES_API_TIMES_H_

#include <functional>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace xla_like::bench {

using Words = std::span<const std::string>;
using Seconds = absl::StatusOr<double>;

// Calls `work` for about a fifth of a second, or `calls` times. `prepare` comes before each call,
// untimed.
Seconds MedianSeconds(const std::function<absl::Status()>& work,
                      const std::function<absl::Status()>& prepare = nullptr, int calls = 0);

absl::StatusOr<std::string> ReadFile(const std::string& path);
absl::Status WriteFile(const std::string& path, absl::string_view bytes);
absl::StatusOr<int64_t> NumberIn(const std::string& word);

// These take the path of a module.
Seconds TimeReading(Words words);
Seconds TimeCompiling(Words words);
Seconds TimeChecking(Words words);
Seconds TimeDumping(Words words);
Seconds TimeSimulating(Words words);

// These take a folder with module.hlo and arg<I>.raw, stacked over the ranks, and write out<J>.raw.
Seconds TimeRunning(Words words);
Seconds TimeExecuting(Words words);
Seconds TimeExecutingAsync(Words words);

// These take a folder with arg0.raw, the dimensions of that c64 array, and write out0.raw.
Seconds TimeWholeFft(Words words);
Seconds TimeLoadedFft(Words words);
// A number of ranks, and the dimensions.
Seconds TimePredictingFft(Words words);

// A backend, and a number of ranks.
Seconds TimeKit(Words words);

}  // namespace xla_like::bench

#endif  // XLA_LIKE_BENCH_FEATURES_API_TIMES_H_
