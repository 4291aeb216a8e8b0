// The messages of a fused exchange that travels in chunks.

#ifndef XLA_LIKE_RUNTIME_CHUNK_QUEUE_H_
#define XLA_LIKE_RUNTIME_CHUNK_QUEUE_H_

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "xla_like/runtime/fused_lowering.h"
#include "xla_like/runtime/rank_context.h"
#include "xla_like/runtime/thunk.h"

namespace xla_like::runtime {

// Profiles show the time in communication under the all-to-all, and the rest under the fusion.
class ExchangeClock {
 public:
  ExchangeClock(RankContext& rank, const HloInstruction* all_to_all)
      : recorder_(rank.recorder), step_{.instruction = all_to_all} {}

  template <typename Body>
  auto Time(const Body& body) const {
    if (!recorder_) return body();
    const Recorder::Span span = recorder_->Begin();
    auto result = body();
    recorder_->End(span, Recorder::Activity::kWait, &step_);
    return result;
  }

 private:
  std::optional<Recorder>& recorder_;
  const Step step_;
};

// The chunks of one exchange that are in flight.
class ChunkQueue {
 public:
  ChunkQueue(Communicator& communicator, const Communication& communication,
             const Chunking& chunking, const ExchangeClock& clock, Address messages,
             int64_t share_bytes)
      : communicator_(communicator),
        communication_(communication),
        chunking_(chunking),
        clock_(clock),
        messages_(messages),
        share_bytes_(share_bytes),
        sends_(communicator.num_ranks()),
        recvs_(communicator.num_ranks()) {}

  bool Has(int64_t chunk) const {
    return share_bytes_ > 0 && 0 <= chunk && chunk < chunking_.chunks;
  }
  std::byte* Outgoing(int64_t chunk, int peer) const { return Message(chunk, peer, 0); }
  std::byte* Incoming(int64_t chunk, int peer) const { return Message(chunk, peer, 1); }

  // A rank's own share needs no message, so its block stays where it is.
  void Send(int64_t chunk, int64_t pieces) {
    const MemoryKind kind = messages_.pointer().kind;
    for (int peer = 0; peer < communicator_.num_ranks(); ++peer) {
      sends_[peer] = {Outgoing(chunk, peer), pieces * share_bytes_, kind};
      recvs_[peer] = peer == communicator_.rank().value()
                         ? sends_[peer]
                         : sends_[peer].At(Incoming(chunk, peer), kind);
    }
    clock_.Time([&] {
      Future& future = futures_[chunk % chunking_.in_flight];
      future = communicator_.AllToAll(sends_, recvs_, communication_.type,
                                      {.label = &communication_.label});
      return future.IsReady();
    });
  }

  absl::Status Await(int64_t chunk) {
    return clock_.Time(
        [&] { return std::exchange(futures_[chunk % chunking_.in_flight], {}).Await(); });
  }
  void Drain() { (void)AwaitAll(std::exchange(futures_, {})); }

 private:
  std::byte* Message(int64_t chunk, int peer, int direction) const {
    const int64_t index =
        (chunk % chunking_.in_flight * 2 + direction) * communicator_.num_ranks() + peer;
    return messages_.data() + index * chunking_.pieces_per_chunk * share_bytes_;
  }

  Communicator& communicator_;
  const Communication& communication_;
  const Chunking& chunking_;
  const ExchangeClock& clock_;
  const Address messages_;
  const int64_t share_bytes_;
  std::vector<BufferView> sends_, recvs_;
  std::array<Future, Chunking::kMaxInFlight> futures_;
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_CHUNK_QUEUE_H_
