#include "xla_like/backends/cpu/collectives/block_mover.h"

#include <algorithm>

namespace xla_like {
namespace {

// Shorter runs are packed into tiles, rather than given a kernel call each.
constexpr int64_t kLongRunBytes = 512;
constexpr int64_t kTileBytes = 4096;
// Each streaming call ends with a fence, which only a long run repays.
constexpr int64_t kStreamedRunBytes = 4096;

bool HasShortRuns(const Block& block) {
  return !block.view->contiguous() && block.view->run_bytes() < kLongRunBytes;
}

// Finds each block's address at `offset`, and returns how much of `bytes` is contiguous in all.
template <typename Pointer>
int64_t Locate(std::span<const Block> blocks, int64_t offset, int64_t bytes, Pointer* addresses) {
  for (const Block& block : blocks) {
    const BufferView::Run run = block.view->RunAt(block.position + offset);
    *addresses++ = run.data;
    bytes = std::min(bytes, run.bytes);
  }
  return bytes;
}

}  // namespace

void BlockMover::Fold(const Operation& operation, std::span<const Block> sources,
                      std::span<const Block> destinations, int64_t offset, int64_t bytes,
                      Streamed streamed) {
  for (const int64_t end = offset + bytes; offset < end;) {
    int64_t run = Locate(sources, offset, end - offset, from_.data());
    run = Locate(destinations, offset, run, to_.data());
    if (run < end - offset &&
        (std::any_of(sources.begin(), sources.end(), HasShortRuns) ||
         std::any_of(destinations.begin(), destinations.end(), HasShortRuns))) {
      return FoldShortRuns(operation, sources, destinations, offset, end - offset);
    }
    ReduceElements(operation.type, operation.reduction, {from_.data(), sources.size()},
                   {to_.data(), destinations.size()}, run / ByteWidth(operation.type),
                   run >= kStreamedRunBytes ? streamed : Streamed());
    offset += run;
  }
}

void BlockMover::FoldShortRuns(const Operation& operation, std::span<const Block> sources,
                               std::span<const Block> destinations, int64_t offset, int64_t bytes) {
  tiles_.resize(std::max(tiles_.size(), sources.size() * kTileBytes));
  std::byte* const result = tiles_.data();
  for (const int64_t end = offset + bytes; offset < end; offset += kTileBytes) {
    const int64_t length = std::min(kTileBytes, end - offset);
    for (size_t i = 0; i < sources.size(); ++i) {
      std::byte* const tile = &tiles_[i * kTileBytes];
      sources[i].view->Read(sources[i].position + offset, length, tile);
      from_[i] = tile;
    }
    ReduceElements(operation.type, operation.reduction, {from_.data(), sources.size()},
                   {&result, 1}, length / ByteWidth(operation.type));
    for (const Block& to : destinations) to.view->Write(to.position + offset, length, result);
  }
}

void BlockMover::Copy(Block source, Block destination, int64_t bytes, bool stream) {
  if (bytes == 0) return;
  if (!source.view->contiguous() || !destination.view->contiguous()) {
    return CopyBytes(*source.view, source.position, *destination.view, destination.position, bytes);
  }
  std::byte* const to = destination.view->data() + destination.position;
  CopyToAll(source.view->data() + source.position, {&to, 1}, bytes,
            {stream && bytes >= kStreamedRunBytes ? 1u : 0u});
}

}  // namespace xla_like
