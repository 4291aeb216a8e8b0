#include "bench/features/api_times.h"

#include <chrono>
#include <fstream>
#include <limits>
#include <map>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "xla_like/cli/median.h"
#include "xla_like/core/status.h"
#include "xla_like/io/file.h"

namespace xla_like::bench {

Seconds MedianSeconds(const std::function<absl::Status()>& work,
                      const std::function<absl::Status()>& prepare, int calls) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(200);
  std::vector<double> seconds;
  do {
    if (prepare) XL_RETURN_IF_ERROR(prepare());
    const Clock::time_point start = Clock::now();
    XL_RETURN_IF_ERROR(work());
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  } while (calls > 0 ? seconds.size() < calls : Clock::now() < end);
  return Median(seconds);
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  XL_ASSIGN_OR_RETURN(const File file, File::OpenToRead(path));
  return file.ReadToEnd(std::numeric_limits<int32_t>::max());
}

absl::Status WriteFile(const std::string& path, absl::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file.write(bytes.data(), std::ssize(bytes)).flush();
  return file ? absl::OkStatus() : InvalidArgument("cannot write ", path);
}

absl::StatusOr<int64_t> NumberIn(const std::string& word) {
  int64_t number = 0;
  if (absl::SimpleAtoi(word, &number)) return number;
  return InvalidArgument("expected a number, found ", word);
}

namespace {

Seconds TimeFeature(Words words) {
  const std::map<std::string, Seconds (*)(Words)> features = {{"read", TimeReading},
                                                              {"compile", TimeCompiling},
                                                              {"check", TimeChecking},
                                                              {"dump", TimeDumping},
                                                              {"simulate", TimeSimulating},
                                                              {"run", TimeRunning},
                                                              {"execute", TimeExecuting},
                                                              {"future", TimeExecutingAsync},
                                                              {"whole-fft", TimeWholeFft},
                                                              {"loaded-fft", TimeLoadedFft},
                                                              {"predict-fft", TimePredictingFft},
                                                              {"kit", TimeKit}};
  const auto feature = words.size() < 2 ? features.end() : features.find(words[0]);
  if (feature == features.end()) return InvalidArgument("start this with ./dev bench features");
  return feature->second(words.subspan(1));
}

}  // namespace
}  // namespace xla_like::bench

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const xla_like::bench::Seconds seconds = xla_like::bench::TimeFeature(words);
  if (!seconds.ok()) {
    absl::FPrintF(stderr, "%s\n", seconds.status().message());
    return 1;
  }
  absl::PrintF("%g\n", *seconds);
}
