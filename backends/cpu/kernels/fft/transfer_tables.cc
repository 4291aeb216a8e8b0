#include "xla_like/backends/cpu/kernels/fft/transfer_tables.h"

#include <algorithm>
#include <utility>

namespace xla_like::kernels::fft {
namespace {

using Entries = std::vector<TransferEntry>;

// Turns reals into complex numbers, if each is next to its other half in memory too.
bool PairReals(Entries& entries, int64_t real_bytes) {
  Entries pairs;
  for (size_t i = 0; i + 1 < entries.size(); i += 2) {
    const auto [offset, place] = entries[i];
    if (entries[i + 1].offset == offset + real_bytes &&
        entries[i + 1].place == place + real_bytes) {
      pairs.push_back(entries[i]);
    }
  }
  if (2 * pairs.size() != entries.size()) return false;
  entries = std::move(pairs);
  return true;
}

// Moves the runs that fill a line to the front, and returns how many entries they have.
int64_t PutRunsFirst(Entries& entries, int64_t element_bytes) {
  const size_t length = kLineBytes / element_bytes;
  Entries runs, rest;
  for (size_t i = 0; i < entries.size();) {
    const bool is_run =
        i + length <= entries.size() &&
        entries[i + length - 1].offset + element_bytes == entries[i].offset + kLineBytes;
    Entries& list = is_run ? runs : rest;
    for (const size_t end = i + (is_run ? length : 1); i < end; ++i) list.push_back(entries[i]);
  }
  entries = runs;
  entries.insert(entries.end(), rest.begin(), rest.end());
  return std::ssize(runs);
}

}  // namespace

Transfer MakeTransfer(Entries entries, int64_t lane_stride, int64_t element_bytes, bool is_real) {
  std::ranges::sort(entries);
  Transfer transfer = {.lane_stride = lane_stride};
  const auto aligned = [&](int64_t count, int64_t step) {
    for (int64_t i = 0; i < count; i += step) {
      if (entries[i].offset % kLineBytes != 0) return false;
    }
    return true;
  };
  if (is_real && !PairReals(entries, element_bytes / 2)) {
    transfer.mode = Transfer::Mode::kReals;
  } else if (lane_stride == element_bytes) {
    transfer.mode = Transfer::Mode::kLanes;
    transfer.whole_lines = aligned(std::ssize(entries), 1);
  } else {
    transfer.in_runs = PutRunsFirst(entries, element_bytes);
    transfer.whole_lines =
        lane_stride % kLineBytes == 0 && aligned(transfer.in_runs, kLineBytes / element_bytes);
  }
  for (const auto [offset, place] : entries) {
    transfer.offsets.push_back(offset);
    transfer.places.push_back(place);
  }
  return transfer;
}

void Shares::PlanMessages(int64_t row_bytes, int64_t element_bytes) {
  relayed = direct;
  for (Transfer& transfer : relayed) {
    const Places in_tile = transfer.places;
    for (size_t i = 0; i < in_tile.size(); ++i) transfer.places[i] = i * row_bytes;
    in_message.push_back({.mode = Transfer::Mode::kLanes,
                          .places = in_tile,
                          .offsets = {transfer.places.begin(), transfer.places.end()},
                          .lane_stride = element_bytes});
    message_bytes = std::max(message_bytes, std::ssize(in_tile) * row_bytes);
  }
}

}  // namespace xla_like::kernels::fft
