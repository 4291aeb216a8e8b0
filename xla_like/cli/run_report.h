// What the ranks of `run` send back, and how it is shown.

#ifndef XLA_LIKE_CLI_RUN_REPORT_H_
#define XLA_LIKE_CLI_RUN_REPORT_H_

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "xla_like/hlo/shape.h"
#include "xla_like/io/json.h"
#include "xla_like/runtime/profile.h"

namespace xla_like {

// The first elements of one rank's result.
struct Preview {
  static Preview Of(const Shape& shape, const std::byte* data);

  std::string text;
  size_t hash_of_all = 0;
  bool operator==(const Preview&) const = default;
};

struct RankReport {
  // Between processes of one binary.
  std::string Pack() const;
  static RankReport Unpack(absl::string_view bytes);

  std::vector<double> microseconds;
  std::vector<Preview> previews;
  std::vector<InstructionTime> instruction_times;
  std::string timeline;
  std::vector<double> magnitudes;  // TypicalMagnitude of each result, for --record.
};

// The slowest rank's time for each execution, sorted.
std::vector<double> SlowestTimes(std::span<const RankReport> reports);

// A few lines for each result. Neighbouring ranks with equal results share a line.
std::string FormatPreviews(std::span<const RankReport> reports, std::span<const Shape> shapes,
                           int first_rank);

// Means over the ranks and the executions, the slowest instruction first.
class InstructionProfile {
 public:
  explicit InstructionProfile(std::span<const RankReport> reports);

  std::string Table() const;
  Json AsJson() const;

 private:
  double Calls(const InstructionTime& total) const { return total.calls / num_executions_; }
  double Microseconds(const InstructionTime& total) const {
    return total.nanoseconds / num_executions_ / 1e3;
  }

  double num_executions_;
  std::vector<InstructionTime> totals_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_RUN_REPORT_H_
