// The ragged all-to-all, as a stream of records from each rank to each.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_RAGGED_EXCHANGE_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_RAGGED_EXCHANGE_H_

#include "xla_like/backends/cpu/collectives/shm/lockstep.h"

namespace xla_like::shm {

// A slot has a place for each rank. A record describes one slice. The slice's bytes follow it,
// unless the sender lets its buffer be read in place. A stream goes on over as many steps as it
// needs, so a small exchange takes one.
class RaggedExchange {
 public:
  RaggedExchange(Member& member, Lockstep& lockstep);

  // Posts the first step, and says whether this rank sends little.
  bool Begin(const Operation& operation, int64_t row_bytes);
  // Call when a step is complete. Reads some of it; after the last of it, posts the next, if any.
  Progress Continue();

  Lockstep::Wanted wanted() const;

 private:
  enum Flags : uint16_t {
    kDone = 1,     // This rank needs no further step.
    kInPlace = 2,  // A Reference to the send buffer comes before the places.
  };

  struct Record {
    int64_t input_offset;
    int64_t output_offset;
    int64_t rows;
  };

  // Both ends of a stream keep one, and so agree on what each step holds.
  struct Cursor {
    int64_t records = 0;
    int64_t used = 0;  // Of this step's place.
    // What remains of the current slice.
    int64_t bytes = 0;
    int64_t input_position = 0;
    int64_t output_position = 0;
  };

  Block Place(Block payload, int rank) const;
  bool HasRoomForRecord(const Cursor& cursor) const;
  void StartSlice(const Record& record, Cursor& cursor) const;
  void WriteStep();
  void WriteStream(int peer);
  // kFinished once the step's part of the stream is read.
  Progress ReadStream(int peer, int64_t& budget);

  Member& member_;
  Lockstep& lockstep_;
  const int64_t place_bytes_;
  ApartVector<Cursor> outgoing_, incoming_;

  const Operation* operation_ = nullptr;
  int64_t row_bytes_ = 0;
  int64_t slices_per_rank_ = 0;
  std::optional<int64_t> location_;  // Of the send buffer, if peers read it in place.
  bool stream_ = false;
  int streams_read_ = 0;
};

}  // namespace xla_like::shm

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_SHM_RAGGED_EXCHANGE_H_
