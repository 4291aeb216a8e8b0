// The parts of a fusion that exchanges or is large. Each is one pass over the data, and one step.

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
// A stage works in independent pieces. If it begins with an exchange, each piece gathers a share
// from every rank of the group. If it ends with one, each piece scatters a share to every rank.
class FusedStage : public Kernel {
 public:
  struct Outline {
    std::string description;
    // The last one, or null if the stage is local. If there are two, they have the same groups.
    const HloInstruction* all_to_all = nullptr;
    int64_t source_bytes = 0, result_bytes = 0;
    double flops = 0;
    int64_t pieces = 0;
    // What a share takes in a message. Zero without that exchange.
    int64_t gathered_bytes = 0, scattered_bytes = 0;
  };

  struct Pieces {
    int64_t begin, end;
  };

  // A rank's own array, or else a message from or for it, with the pieces' shares back to back.
  struct Peer {
    std::byte* data = nullptr;
    bool is_message = false;
  };

  // By rank. A side with no exchange is not used.
  struct Peers {
    int rank = 0;
    std::span<const Peer> sources, destinations;
  };

  virtual const Outline& outline() const = 0;

  virtual void Compute(const KernelArguments& arguments, Pieces pieces,
                       const Peers& peers) const = 0;

  // Copies the shares that `receiver` gathers from the first operand to a message.
  virtual void Pack(const KernelArguments& arguments, Pieces pieces, int sender, int receiver,
                    std::byte* message) const = 0;
  // Copies the shares that `sender` has scattered from a message to the result.
  virtual void Unpack(const KernelArguments& arguments, Pieces pieces, int sender, int receiver,
                      const std::byte* message) const = 0;
};

}  // namespace xla_like

#endif  // XLA_LIKE_RUNTIME_FUSED_STAGE_H_
