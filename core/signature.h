// What ranks compare before an operation touches any data.

#ifndef XLA_LIKE_CORE_SIGNATURE_H_
#define XLA_LIKE_CORE_SIGNATURE_H_

#include <array>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "xla_like/core/clique.h"
#include "xla_like/core/operation.h"

namespace xla_like {

// Names the place that issues an operation, such as an HLO instruction. Make it once and reuse it.
class Label {
 public:
  Label() = default;
  // `source`, such as "train.py:12", is for reports, and ranks do not compare it.
  explicit Label(absl::string_view name, absl::string_view source = "");

  // Covers the whole name; 0 for no label.
  uint64_t hash() const { return hash_; }
  // A long name loses its middle.
  absl::string_view name() const;
  // Only for a label that this process made, or its parent before the fork.
  std::string source() const;

 private:
  uint64_t hash_ = 0;
  std::array<char, 36> name_ = {};
  uint32_t source_ = 0;  // A place in a table of the distinct sources.
};

// Trivially copyable, with no padding, so that it can travel as bytes.
struct Signature {
  // Counts the clique's collectives, or one directed pair's messages, from 0.
  uint64_t sequence = 0;
  int64_t unit_bytes = 0;  // Operation::UnitBytes.
  // A custom reducer's fingerprint, the length of ragged tables, or Operation::structure.
  uint64_t detail = 0;
  int32_t root = -1;
  OperationKind kind = OperationKind::kBarrier;
  ElementType type = ElementType::kU8;
  ReductionKind reduction = ReductionKind::kSum;
  uint8_t reserved = 0;
  Label label;

  static Signature Of(const Operation& operation, int num_ranks, uint64_t sequence,
                      const Label& label);

  // Equal for signatures that match. A send matches a receive of its sequence number, type and
  // size, whatever their labels.
  uint64_t Digest() const;

  // "all-reduce #3 (sum of 16 f32) at psum.1".
  std::string ToString() const;
};

// The error that shows both sides.
absl::Status MismatchError(const CliqueKey& clique, int rank_a, const Signature& a, int rank_b,
                           const Signature& b);

// The error for a permute in which `receiver` and `sender` disagree on whether data passes.
absl::Status PermuteMismatchError(const CliqueKey& clique, int sender, int receiver,
                                  bool sender_sends);

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_SIGNATURE_H_
