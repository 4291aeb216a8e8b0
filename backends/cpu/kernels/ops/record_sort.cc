#include "xla_like/backends/cpu/kernels/ops/record_sort.h"

#include <algorithm>

#include "hwy/contrib/sort/vqsort.h"

namespace xla_like::kernels {
namespace {

using Wide = hwy::uint128_t;

uint64_t KeyOf(uint64_t record) { return record >> 32; }
uint64_t KeyOf(const Wide& record) { return record.hi; }
uint64_t PositionOf(uint64_t record) { return static_cast<uint32_t>(record); }
uint64_t PositionOf(const Wide& record) { return record.lo; }

constexpr int64_t kFew = 12;

// No two records are equal, so a record's place is the number that are less. Nothing branches.
template <typename Record>
void SortFew(Record* records, int64_t count) {
  Record unsorted[kFew];
  std::copy_n(records, count, unsorted);
  for (int64_t i = 0; i < count; ++i) {
    int64_t place = 0;
    for (int64_t j = 0; j < count; ++j) place += unsorted[j] < unsorted[i];
    records[place] = unsorted[i];
  }
}

template <typename Record>
void Sort(Record* records, int64_t count) {
  if (count <= kFew) return SortFew(records, count);
  thread_local const hwy::Sorter sorter;
  sorter(records, count, hwy::SortAscending());
}

// Sorts by one key, and then each run of ties by the keys after it.
template <typename Record>
void SortByKeys(const RecordSort& sort, const Record* of_key, int64_t keys, Record* records,
                int64_t count) {
  Sort(records, count);
  if (keys == 1) return;
  const Record* of_next_key = of_key + sort.key_stride;
  for (int64_t begin = 0, end = 1; begin < count; begin = end++) {
    while (end < count && KeyOf(records[end]) == KeyOf(records[begin])) ++end;
    if (end - begin == 1) continue;
    for (int64_t i = begin; i < end; ++i) records[i] = of_next_key[PositionOf(records[i])];
    SortByKeys(sort, of_next_key, keys - 1, records + begin, end - begin);
  }
}

// Of `wanted` parts of the line, each has a record at or below the greatest of their least ones.
// Keeps the few such records, and returns their number.
int64_t KeepCandidates(const RecordSort& sort, uint64_t* records) {
  const int64_t part = sort.length / sort.wanted;
  uint64_t bound = 0;
  for (int64_t i = 0; i < sort.wanted; ++i) {
    uint64_t least;
    sort.find_least(reinterpret_cast<const std::byte*>(records + i * part), 1, part,
                    reinterpret_cast<std::byte*>(&least));
    bound = std::max(bound, least);
  }
  int64_t kept = 0;
  for (int64_t i = 0, length = sort.length; i < length; ++i) {
    const uint64_t record = records[kept] = records[i];
    kept += record <= bound;
  }
  return kept;
}

}  // namespace

void RecordSort::Run(uint64_t* records) const {
  if (wanted == 0) return;
  const bool wants_few = 8 * wanted <= length;
  if (words == 1) {
    return SortByKeys(*this, records, keys, records,
                      wants_few ? KeepCandidates(*this, records) : length);
  }
  Wide* wide = reinterpret_cast<Wide*>(records);
  if (wants_few && wanted <= kFew) return std::partial_sort(wide, wide + wanted, wide + length);
  SortByKeys(*this, wide, keys, wide, length);
}

}  // namespace xla_like::kernels
