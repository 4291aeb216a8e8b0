// A step bound to one rank: to its memory, its communicators and its place in each clique.

#ifndef XLA_LIKE_RUNTIME_THUNK_H_
#define XLA_LIKE_RUNTIME_THUNK_H_

#include <cstddef>
#include <vector>

#include "xla_like/core/future.h"
#include "xla_like/runtime/plan.h"

namespace xla_like::runtime {

struct Pointer {
  std::byte* data = nullptr;
  MemoryKind kind = MemoryKind::kPlain;
};

// Where a routine's memory is now. Its caller sets these before each run.
struct Frame {
  Pointer temporaries;
  Pointer constants;
  std::vector<Pointer> parameters;
  std::vector<Pointer> results;
};

// A value's place, relative to one of a frame's pointers.
class Address {
 public:
  Address(const Frame& frame, const Location& location)
      : base_(location.space == Space::kTemporary   ? &frame.temporaries
              : location.space == Space::kConstant  ? &frame.constants
              : location.space == Space::kParameter ? &frame.parameters[location.index]
                                                    : &frame.results[location.index]),
        offset_(location.offset) {}

  std::byte* data() const { return base_->data + offset_; }
  Pointer pointer() const { return {data(), base_->kind}; }

 private:
  const Pointer* base_;
  int64_t offset_;
};

// A pattern of bytes at an address.
struct AddressedView {
  BufferView Bind() const { return pattern->At(address.data(), address.pointer().kind); }

  Address address;
  const BufferView* pattern;
};

struct RankContext;

// What a thunk is made from.
struct ThunkSite {
  Address AddressOf(ValueId id, int64_t offset = 0) const {
    Location location = routine.values[id].location;
    location.offset += offset;
    return {frame, location};
  }
  AddressedView ViewOf(const ValueView& view) const {
    return {AddressOf(view.value, view.offset), &view.pattern};
  }

  RankContext& rank;
  const Routine& routine;
  const Frame& frame;
  const Step& step;
};

class Thunk {
 public:
  virtual ~Thunk() = default;

  // Allocates nothing. Only the future of an asynchronous step may be unfinished.
  virtual Future Execute() = 0;
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_THUNK_H_
