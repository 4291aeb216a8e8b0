// The parts of a fusion that holds all-to-alls. Each is one pass over the data, and one step.

#ifndef XLA_LIKE_RUNTIME_FUSED_STAGE_H_
#define XLA_LIKE_RUNTIME_FUSED_STAGE_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "xla_like/runtime/device.h"

namespace xla_like {

// Its operands are the fusion's, except that the result of the stage before takes the place of the
// first. Only the stages know how such a result is laid out. Run is for a stage with no exchange.
//
// A stage that ends in an exchange works in independent pieces, and each piece has a share for
// every rank of the group.
class FusedStage : public Kernel {
 public:
  struct Outline {
    std::string description;                     // The same on every rank.
    const HloInstruction* all_to_all = nullptr;  // Null if the stage is local.
    int64_t result_bytes = 0;
    double flops = 0;
    int64_t pieces = 0;
    int64_t share_bytes = 0;  // In a message.
  };

  struct Pieces {
    int64_t begin, end;
  };

  // A rank's result, or else a message for it, which gets the pieces' shares back to back.
  struct Destination {
    std::byte* data = nullptr;
    bool is_message = false;
  };

  virtual const Outline& outline() const = 0;

  // Computes the pieces on `rank`, and delivers their shares to a destination for each rank.
  virtual void Scatter(const KernelArguments& arguments, int rank, Pieces pieces,
                       std::span<const Destination> destinations) const = 0;

  // Puts the shares in a message from `sender` in their places in the result.
  virtual void Unpack(const KernelArguments& arguments, int sender, Pieces pieces,
                      const std::byte* message) const = 0;
};

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_FUSED_STAGE_H_
