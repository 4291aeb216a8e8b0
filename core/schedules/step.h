// The unit in which collective algorithms are written.

#ifndef XLA_LIKE_CORE_SCHEDULES_STEP_H_
#define XLA_LIKE_CORE_SCHEDULES_STEP_H_

#include <cstdint>
#include <span>
#include <vector>

namespace xla_like::schedules {

// Where a step reads or writes. Offsets count elements.
struct Place {
  enum class Space : uint8_t { kInput, kOutput, kScratch, kPeer };

  // `block` is 0 unless the buffer has a block for each rank.
  static Place Input(int block, int64_t offset) { return {Space::kInput, block, offset}; }
  static Place Output(int block, int64_t offset) { return {Space::kOutput, block, offset}; }
  // Each chunk has scratch of its own, for Schedule::scratch_elements partial results.
  static Place Scratch(int64_t offset) { return {Space::kScratch, 0, offset, true}; }
  // The next frame from `rank` as a source, and to it as a destination.
  static Place Peer(int rank, bool partial = false) { return {Space::kPeer, rank, 0, partial}; }

  Space space = Space::kInput;
  int index = 0;
  int64_t offset = 0;
  // Holds the accumulator's type, which may be wider than the buffers'.
  bool partial = false;
  // The frame stays open, and a later step goes on in it at a higher offset.
  bool continues = false;
  // An empty frame that says "no data for you", which the receiver must expect.
  bool declines = false;
};

// Folds `count` elements of the sources from left to right, and writes the result to every
// destination; no source gives zeros. That makes it a send, a receive, a reduction, a copy, or
// several at once. It runs whole, once its frames have arrived and the frames it sends have room.
struct Step {
  int64_t count;
  std::span<const Place> sources;
  std::span<const Place> destinations;
};

// Keeps its memory when cleared. Write a step as `steps.Add(count).From(a).From(b).To(c)`.
class StepList {
 public:
  StepList& Add(int64_t count) {
    starts_.push_back({count, sources_.size(), destinations_.size()});
    return *this;
  }
  StepList& From(const Place& place) {
    sources_.push_back(place);
    return *this;
  }
  StepList& To(const Place& place) {
    destinations_.push_back(place);
    return *this;
  }

  void Clear() {
    starts_.clear();
    sources_.clear();
    destinations_.clear();
  }

  size_t size() const { return starts_.size(); }
  Step operator[](size_t i) const {
    const Start& start = starts_[i];
    const Start end =
        i + 1 < size() ? starts_[i + 1] : Start{0, sources_.size(), destinations_.size()};
    return {start.count,
            {sources_.data() + start.source, end.source - start.source},
            {destinations_.data() + start.destination, end.destination - start.destination}};
  }

 private:
  struct Start {
    int64_t count;
    size_t source;
    size_t destination;
  };

  std::vector<Start> starts_;
  std::vector<Place> sources_;
  std::vector<Place> destinations_;
};

}  // namespace xla_like::schedules

#endif  // XLA_LIKE_CORE_SCHEDULES_STEP_H_
