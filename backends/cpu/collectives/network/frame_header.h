// What every frame of a schedule begins with.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_FRAME_HEADER_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_FRAME_HEADER_H_

#include "xla_like/backends/cpu/collectives/network/link.h"
#include "xla_like/core/signature.h"

namespace xla_like::network {

// The data that follows starts on a cache line.
struct alignas(64) FrameHeader {
  // Null if there is no frame.
  static const FrameHeader* Of(std::span<const std::byte> frame) {
    return frame.size() < sizeof(FrameHeader) ? nullptr
                                              : reinterpret_cast<const FrameHeader*>(frame.data());
  }

  Signature signature;
  uint64_t digest = 0;
  uint64_t declines = 0;  // Place::declines.
  uint64_t history = 0;   // Covers the digests of all the earlier operations of the lane.
  // Spelled out, so that no uninitialised memory is sent.
  std::array<uint64_t, 3> padding = {};
};

static_assert(sizeof(FrameHeader) <= Link::kNoticeBytes);
static_assert(std::has_unique_object_representations_v<FrameHeader>);

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_FRAME_HEADER_H_
