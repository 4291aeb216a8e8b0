#include "xla_like/backends/gpu/double/fake_nccl_kernel.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <deque>

#include "xla_like/backends/gpu/double/fake_driver.h"
#include "xla_like/backends/gpu/nccl/nccl.h"

namespace xla_like::gpu::fake {
namespace {

using Transfers = std::vector<SocketMesh::Transfer>;

template <typename Function>
auto WithType(int type, Function function) {
  // clang-format off
  switch (type) {
    case Nccl::kS8: return function(int8_t());
    case Nccl::kU8: return function(uint8_t());
    case Nccl::kS32: return function(int32_t());
    case Nccl::kU32: return function(uint32_t());
    case Nccl::kS64: return function(int64_t());
    case Nccl::kU64: return function(uint64_t());
    case Nccl::kF32: return function(float());
    case Nccl::kF64: return function(double());
    default: Violation("the type is one of NCCL's");
  }
  // clang-format on
}

// As in NCCL, min and max drop NaN.
template <typename T>
T Combine(int op, T a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  if (op == Nccl::kSum) return Wrapping(a) + Wrapping(b);
  if (op == Nccl::kProduct) return Wrapping(a) * Wrapping(b);
  return std::isnan(a) || (op == Nccl::kMax ? b > a : b < a) ? b : a;
}

// From the last rank down, since NCCL promises no order.
void Reduce(const NcclCall& call, const std::vector<char>& blocks, int num_ranks) {
  WithType(call.type, [&]<typename T>(T) {
    const T* terms = reinterpret_cast<const T*>(blocks.data());
    T* out = static_cast<T*>(call.recv);
    std::copy_n(terms + (num_ranks - 1) * call.count, call.count, out);
    for (int rank = num_ranks - 2; rank >= 0; --rank) {
      const T* term = terms + rank * call.count;
      for (size_t i = 0; i < call.count; ++i) out[i] = Combine(call.op, out[i], term[i]);
    }
  });
}

// Each rank tells each of its peers what it expects of it.
KernelOutcome Agree(std::span<const NcclCall> calls, int rank, int num_ranks, SocketMesh& mesh) {
  using Summary = std::array<uint64_t, 2>;  // Of what is sent, and of what is received.
  std::vector<Summary> ours(num_ranks), theirs(num_ranks);
  for (const NcclCall& call : calls) {
    if (call.point_to_point()) {
      uint64_t& hash = ours[call.peer][call.kind == NcclCall::kRecv];
      hash = hash * 1'000'003 + call.bytes() + 1;
    } else {
      const uint64_t hash =
          ~(call.count << 24 | call.kind << 20 | call.type << 16 | call.op << 12 | call.peer);
      ours.assign(num_ranks, {hash, hash});
    }
  }
  Transfers transfers;
  for (int peer = 0; peer < num_ranks; ++peer) {
    if (peer == rank || ours[peer] == Summary()) continue;
    transfers.push_back({peer, true, &ours[peer], sizeof(Summary)});
    transfers.push_back({peer, false, &theirs[peer], sizeof(Summary)});
  }
  if (!mesh.Exchange(transfers)) return KernelOutcome::kCutOff;
  theirs[rank] = ours[rank];
  for (int peer = 0; peer < num_ranks; ++peer) {
    if (ours[peer] != Summary{theirs[peer][1], theirs[peer][0]}) return KernelOutcome::kDisagreed;
  }
  return KernelOutcome::kFinished;
}

bool RunPointToPoint(std::span<const NcclCall> calls, int rank, SocketMesh& mesh) {
  Transfers transfers;
  std::deque<const void*> to_self;
  for (const NcclCall& call : calls) {
    if (call.peer == rank && call.kind == NcclCall::kSend) to_self.push_back(call.send);
  }
  for (const NcclCall& call : calls) {
    const bool sends = call.kind == NcclCall::kSend;
    if (call.peer != rank) {
      transfers.push_back(
          {call.peer, sends, sends ? const_cast<void*>(call.send) : call.recv, call.bytes()});
    } else if (!sends) {
      std::memmove(call.recv, to_self.front(), call.bytes());
      to_self.pop_front();
    }
  }
  return mesh.Exchange(transfers);
}

bool RunCollective(const NcclCall& call, int rank, int num_ranks, SocketMesh& mesh) {
  const auto passes = [&](int from, int to) {
    return call.kind == NcclCall::kBroadcast ? from == call.peer
                                             : call.kind != NcclCall::kReduce || to == call.peer;
  };
  const size_t bytes = call.bytes();
  std::vector<char> blocks(num_ranks * bytes);
  std::vector<NcclCall> calls;
  for (int peer = 0; peer < num_ranks; ++peer) {
    const size_t offset = call.kind == NcclCall::kReduceScatter ? peer * bytes : 0;
    if (passes(rank, peer)) {
      calls.push_back({NcclCall::kSend, static_cast<const char*>(call.send) + offset, nullptr,
                       bytes, Nccl::kU8, 0, peer});
    }
    if (passes(peer, rank)) {
      calls.push_back({NcclCall::kRecv, nullptr, &blocks[peer * bytes], bytes, Nccl::kU8, 0, peer});
    }
  }
  if (!RunPointToPoint(calls, rank, mesh)) return false;
  if (call.kind == NcclCall::kAllGather) {
    std::memcpy(call.recv, blocks.data(), blocks.size());
  } else if (call.kind == NcclCall::kBroadcast) {
    std::memcpy(call.recv, &blocks[call.peer * bytes], bytes);
  } else if (passes(0, rank)) {
    Reduce(call, blocks, num_ranks);
  }
  return true;
}

}  // namespace

size_t NcclCall::bytes() const {
  return count * WithType(type, [](auto element) { return sizeof(element); });
}

KernelOutcome RunNcclKernel(std::span<const NcclCall> calls, int rank, int num_ranks,
                            SocketMesh& mesh) {
  const KernelOutcome agreement = Agree(calls, rank, num_ranks, mesh);
  if (agreement != KernelOutcome::kFinished) return agreement;
  const bool finished = calls[0].point_to_point() ? RunPointToPoint(calls, rank, mesh)
                                                  : RunCollective(calls[0], rank, num_ranks, mesh);
  return finished ? KernelOutcome::kFinished : KernelOutcome::kCutOff;
}

}  // namespace xla_like::gpu::fake
