// A stable merge sort of S::kLines lines of S::kLength records. S has Record and Less, and Load and
// Store, which take a line and a position. Nothing goes out of bounds whatever Less answers.

namespace xl {

// How many of the first `count` records of a merge come from `a`.
template <typename S, typename Index, typename A, typename B>
XL_INLINE Index MergePath(A a, Index a_size, B b, Index b_size, Index count) {
  Index low = count > b_size ? count - b_size : 0, high = Lesser(count, a_size);
  while (low < high) {
    const Index middle = (low + high) / 2;
    if (S::Less(b(count - 1 - middle), a(middle))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Merges the runs before and from `middle` in place. This thread makes kItems from `first` on.
// There is room for one record more than the block's.
template <typename S>
XL_INLINE void MergeInBlock(typename S::Record* runs, int middle, int end, int first) {
  using Record = typename S::Record;
  const int count = Lesser(first, end);
  int a = MergePath<S>([=](int i) { return runs[i]; }, middle,
                       [=](int i) { return runs[middle + i]; }, end - middle, count);
  int b = middle + count - a;
  Record merged[S::kItems], next_a = runs[a], next_b = runs[b];
#pragma unroll
  for (int i = 0; i < S::kItems; ++i) {
    const bool takes_b = (b < end) & ((a >= middle) | S::Less(next_b, next_a));
    merged[i] = takes_b ? next_b : next_a;
    const Record next = runs[Lesser(takes_b ? ++b : ++a, end)];
    next_a = takes_b ? next_a : next;
    next_b = takes_b ? next : next_b;
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < S::kItems; ++i) {
    if (first + i < end) runs[first + i] = merged[i];
  }
  __syncthreads();
}

// Odd-even transposition, which is stable.
template <typename S>
XL_INLINE void SortInThread(typename S::Record* records, int count) {
  typename S::Record own[S::kItems];
#pragma unroll
  for (int i = 0; i < S::kItems; ++i) own[i] = records[i];
#pragma unroll
  for (int round = 0; round < S::kItems; ++round) {
#pragma unroll
    for (int i = round % 2; i + 1 < S::kItems; i += 2) {
      const auto first = own[i], second = own[i + 1];
      const bool swaps = (i + 1 < count) & S::Less(second, first);
      own[i] = swaps ? second : first;
      own[i + 1] = swaps ? first : second;
    }
  }
#pragma unroll
  for (int i = 0; i < S::kItems; ++i) records[i] = own[i];
}

// A part of a line that one team of threads holds.
template <typename S>
struct Tile {
  using Index = typename S::Index;
  static constexpr int kSize = S::kTeam * S::kItems;
  static constexpr Index kPerLine = (S::kLength + kSize - 1) / kSize;

  XL_INLINE explicit Tile(Index number)
      : line(Lesser<Index>(number / kPerLine, S::kLines - 1)),
        first(number % kPerLine * kSize),
        size(number / kPerLine < S::kLines ? int(Lesser<Index>(S::kLength - first, kSize)) : 0) {}

  Index line, first;
  int size;
};

// Sorts each tile, and keeps its first S::kKept records.
template <typename S>
XL_INLINE void SortTiles(Arrays p) {
  using Index = typename S::Index;
  constexpr int kSize = Tile<S>::kSize;
  __shared__ typename S::Record records[S::kThreads * S::kItems + 1];
  const Index first_tile = Index(blockIdx.x) * (S::kThreads / S::kTeam);
#pragma unroll
  for (int i = 0; i < S::kItems; ++i) {
    const uint32 at = i * S::kThreads + threadIdx.x;
    const Tile<S> tile(first_tile + at / kSize);
    records[at] = S::Load(p, tile.line, Lesser<Index>(tile.first + at % kSize, S::kLength - 1));
  }
  __syncthreads();
  const int team = threadIdx.x / S::kTeam, own = threadIdx.x % S::kTeam * S::kItems;
  const int size = Tile<S>(first_tile + team).size;
  SortInThread<S>(records + threadIdx.x * S::kItems, size - own);
  __syncthreads();
#pragma unroll 1
  for (int threads = 2; threads <= S::kTeam; threads *= 2) {
    const int start = (threadIdx.x % S::kTeam & -threads) * S::kItems;
    const int end = Lesser(start < size ? size - start : 0, threads * S::kItems);
    MergeInBlock<S>(records + team * kSize + start, Lesser(end, threads / 2 * S::kItems), end,
                    own - start);
  }
#pragma unroll
  for (int i = 0; i < S::kItems; ++i) {
    const uint32 at = i * S::kThreads + threadIdx.x, place = at % kSize;
    const Tile<S> tile(first_tile + at / kSize);
    if (place < tile.size && place < S::kKept) {
      S::Store(p, tile.line, tile.first / kSize * S::kKept + place, records[at]);
    }
  }
}

// The two sorted runs that are merged around a tile.
template <typename S, typename Index = typename S::Index>
struct RunPair {
  XL_INLINE RunPair(const Tile<S>& tile, Index run)
      : first(tile.first / run / 2 * 2 * run),
        a_size(Lesser<Index>(S::kLength - first, run)),
        b_size(Lesser<Index>(S::kLength - first - a_size, run)) {}

  Index first, a_size, b_size;
};

// For each tile of the merged runs, finds how many records before it come from the first run.
template <typename S>
XL_INLINE void SplitRuns(Arrays p, char* splits, int64 run) {
  using Index = typename S::Index;
  const Index number = Index(blockIdx.x) * S::kThreads + threadIdx.x;
  const Tile<S> tile(number);
  if (tile.size == 0) return;
  const RunPair<S> runs(tile, run);
  At<int64>(splits + int64(number) * 8) =
      MergePath<S>([&](Index i) { return S::Load(p, tile.line, runs.first + i); }, runs.a_size,
                   [&](Index i) { return S::Load(p, tile.line, runs.first + runs.a_size + i); },
                   runs.b_size, tile.first - runs.first);
}

// A block makes one tile. Only the first S::kKept records of a line are stored.
template <typename S>
XL_INLINE void MergeRuns(Arrays p, char* splits, int64 run) {
  using Index = typename S::Index;
  __shared__ typename S::Record records[S::kThreads * S::kItems + 1];
  const Tile<S> tile(blockIdx.x);
  const RunPair<S> runs(tile, run);
  const int64* split = &At<int64>(splits) + blockIdx.x;
  const int64 before = tile.first - runs.first;
  const bool is_last = before + tile.size == runs.a_size + runs.b_size;
  const int64 wanted = (is_last ? int64(runs.a_size) : split[1]) - split[0];
  const int from_a = int(wanted < 0 ? 0 : Lesser<int64>(wanted, tile.size));
  const Index a = runs.first + split[0], b = runs.first + runs.a_size + (before - split[0]);
#pragma unroll
  for (int i = 0; i < S::kItems; ++i) {
    const int at = i * S::kThreads + threadIdx.x;
    const Index from = at < from_a ? a + at : b + (at - from_a);
    records[at] = S::Load(p, tile.line, Lesser<Index>(from, S::kLength - 1));
  }
  __syncthreads();
  MergeInBlock<S>(records, from_a, tile.size, threadIdx.x * S::kItems);
#pragma unroll
  for (int i = 0; i < S::kItems; ++i) {
    const int at = i * S::kThreads + threadIdx.x;
    if (at < tile.size && tile.first + at < S::kKept) {
      S::Store(p, tile.line, tile.first + at, records[at]);
    }
  }
}

}  // namespace xl
