// A scatter is S::kEntries updates of a row of S::kUnits vectors. Two rows are the same or do not
// overlap. S has
//   Record                     an entry, with the key that says where its row is, or kNowhere;
//   Values, Combine            the elements of one vector;
//   Update, Load and Store     which read an entry's vector, and read and write the result's.

namespace xl {

template <typename S>
struct ScatterPoint {
  using Index = typename S::Index;
  Index number = Index(blockIdx.x) * S::kThreads + threadIdx.x;
  Index row = number / S::kUnits, unit = number % S::kUnits;
};

// For entries of which no two have the same key, or a Store that is atomic.
template <typename S>
XL_INLINE void ScatterUnique(Arrays p) {
  const ScatterPoint<S> point;
  if (point.row >= S::kEntries) return;
  const auto key = S::KeyOf(p, point.row);
  if (key == S::kNowhere) return;
  S::Store(p, key, point.unit,
           S::Combine(S::Load(p, key, point.unit), S::Update(p, point.row, point.unit)));
}

// Whether S::kChunk sorted entries from `first` on all have one key.
template <typename S, typename Index>
XL_INLINE bool IsUniform(const typename S::Record* sorted, Index first) {
  return first + S::kChunk <= S::kEntries && sorted[first].key == sorted[first + S::kChunk - 1].key;
}

// Folds the uniform chunks, so that no thread has to apply very many updates.
template <typename S>
XL_INLINE void FoldChunks(Arrays p, char* records, char* chunks) {
  const ScatterPoint<S> point;
  if (point.row >= S::kEntries / S::kChunk) return;
  const auto* sorted = &At<typename S::Record>(records) + point.row * S::kChunk;
  if (sorted[0].key != sorted[S::kChunk - 1].key || sorted[0].key == S::kNowhere) return;
  auto values = S::Update(p, sorted[0].entry, point.unit);
#pragma unroll 8
  for (int i = 1; i < S::kChunk; ++i) {
    values = S::Combine(values, S::Update(p, sorted[i].entry, point.unit));
  }
  (&At<typename S::Values>(chunks))[point.number] = values;
}

// The threads of the first entry with each key apply all of them, in order. `chunks` may be null.
template <typename S>
XL_INLINE void ScatterSorted(Arrays p, char* records, char* chunks) {
  const ScatterPoint<S> point;
  if (point.row >= S::kEntries) return;
  const auto* sorted = &At<typename S::Record>(records);
  const auto key = sorted[point.row].key;
  if (key == S::kNowhere || (point.row > 0 && sorted[point.row - 1].key == key)) return;
  auto values = S::Load(p, key, point.unit);
  auto next = point.row;
  do {
    if (chunks != nullptr && next % S::kChunk == 0 && IsUniform<S>(sorted, next)) {
      const auto* folded = &At<typename S::Values>(chunks) + next / S::kChunk * S::kUnits;
      values = S::Combine(values, folded[point.unit]);
      next += S::kChunk;
    } else {
      values = S::Combine(values, S::Update(p, sorted[next++].entry, point.unit));
    }
  } while (next < S::kEntries && sorted[next].key == key);
  S::Store(p, key, point.unit, values);
}

}  // namespace xl
