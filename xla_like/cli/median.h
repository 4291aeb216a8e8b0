// The figure that stands for repeated timings.

#ifndef XLA_LIKE_CLI_MEDIAN_H_
#define XLA_LIKE_CLI_MEDIAN_H_

#include <algorithm>
#include <vector>

namespace xla_like {

// `values` is not empty.
inline double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_MEDIAN_H_
