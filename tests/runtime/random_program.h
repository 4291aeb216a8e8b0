// Random HLO programs, each with a plain model of what it computes.

#ifndef XLA_LIKE_TESTS_RUNTIME_RANDOM_PROGRAM_H_
#define XLA_LIKE_TESTS_RUNTIME_RANDOM_PROGRAM_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace xla_like {

struct RandomProgram {
  static constexpr int kDevices = 4;
  static constexpr int kRows = 4;

  // An s32[kRows, width] for each device, one after another.
  using Array = std::vector<uint32_t>;
  using Model = std::function<std::vector<Array>(std::vector<Array>)>;

  // `width` is a multiple of kDevices.
  static RandomProgram Generate(uint32_t seed, int width);

  std::string text;
  Model model;  // From the arguments to the results.
};

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_RUNTIME_RANDOM_PROGRAM_H_
