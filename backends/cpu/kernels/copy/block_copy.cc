#include "xla_like/backends/cpu/kernels/copy/block_copy.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/copy/block_copy.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "xla_like/backends/cpu/kernels/lanes/partial_vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::kernels::HWY_NAMESPACE {
namespace {

// Calls row(from, to) for each row.
template <typename Row>
HWY_INLINE void ForEachRow(const std::byte* from, std::byte* to, CopyDimension rows,
                           const Row& row) {
  for (int64_t i = 0; i < rows.size; ++i) row(from + i * rows.from_stride, to + i * rows.to_stride);
}

template <int64_t kWidth>
void CopyElements(const std::byte* from, std::byte* to, const CopyDimension& rows,
                  const CopyDimension& columns) {
  ForEachRow(from, to, rows, [columns](const std::byte* source, std::byte* target) HWY_ATTR {
#pragma GCC unroll 4
    for (int64_t j = 0; j < columns.size; ++j) {
      std::memcpy(target + j * columns.to_stride, source + j * columns.from_stride, kWidth);
    }
  });
}

// `T` need not be the element type, but the length of a row is a multiple of its size.
template <typename T>
void CopyRows(const std::byte* from, std::byte* to, const CopyDimension& rows,
              const CopyDimension& columns) {
  constexpr int64_t kLongRow = 2048;
  constexpr int64_t kVector = kLanes<T> * sizeof(T);
  const hn::ScalableTag<T> d;
  const int64_t bytes = columns.size * columns.to_stride;
  if (bytes >= kLongRow || kLanes<T> == 1) {
    ForEachRow(from, to, rows, [=](const std::byte* source, std::byte* target) HWY_ATTR {
      std::memcpy(target, source, bytes);
    });
  } else if (bytes < kVector) {
    const int64_t count = bytes / sizeof(T);
    ForEachRow(from, to, rows, [=](const std::byte* source, std::byte* target) HWY_ATTR {
      StoreFirst(LoadFirst(d, source, count), d, target, count);
    });
  } else {
    const int64_t last = bytes - kVector;
    ForEachRow(from, to, rows, [=](const std::byte* source, std::byte* target) HWY_ATTR {
      for (int64_t j = 0; j < last; j += kVector) StoreAll(LoadAll(d, source + j), d, target + j);
      StoreAll(LoadAll(d, source + last), d, target + last);
    });
  }
}

template <typename T>
void FillRows(const std::byte* from, std::byte* to, const CopyDimension& rows,
              const CopyDimension& columns) {
  const hn::ScalableTag<T> d;
  const int64_t count = columns.size;
  ForEachRow(from, to, rows, [=](const std::byte* source, std::byte* target) HWY_ATTR {
    const auto value = hn::Set(d, LoadScalar<T>(source));
    int64_t j = 0;
    for (; j + kLanes<T> <= count; j += kLanes<T>) StoreAll(value, d, target + j * sizeof(T));
    if (j < count) StoreFirst(value, d, target + j * sizeof(T), count - j);
  });
}

#if HWY_TARGET != HWY_SCALAR

// Reads backwards if kStep is -1, and every other element if it is 2.
template <typename T, int64_t kStep>
void CopyStepping(const std::byte* from, std::byte* to, const CopyDimension& rows,
                  const CopyDimension& columns) {
  constexpr int64_t kWidth = sizeof(T);
  const hn::ScalableTag<T> d;
  const int64_t count = columns.size;
  ForEachRow(from, to, rows, [=](const std::byte* source, std::byte* target) HWY_ATTR {
    int64_t j = 0;
    // A vector of even elements reads one further, so it is never the last.
    for (; j + kLanes<T> < count; j += kLanes<T>) {
      const std::byte* first = source + j * kStep * kWidth;
      if constexpr (kStep == 2) {
        StoreAll(hn::ConcatEven(d, LoadAll(d, first + kLanes<T> * kWidth), LoadAll(d, first)), d,
                 target + j * kWidth);
      } else {
        StoreAll(hn::Reverse(d, LoadAll(d, first - (kLanes<T> - 1) * kWidth)), d,
                 target + j * kWidth);
      }
    }
    for (; j < count; ++j) std::memcpy(target + j * kWidth, source + j * kStep * kWidth, kWidth);
  });
}

// Separating even from odd lanes log2(N) times transposes N vectors of N lanes.
template <typename D>
HWY_INLINE void TransposeSquare(D d, const std::byte* from, int64_t from_stride, std::byte* to,
                                int64_t to_stride) {
  constexpr int kSide = hn::MaxLanes(d);
  hn::Vec<D> lines[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) lines[i] = LoadAll(d, from + i * from_stride);
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    hn::Vec<D> next[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      next[i] = hn::ConcatEven(d, lines[2 * i + 1], lines[2 * i]);
      next[kSide / 2 + i] = hn::ConcatOdd(d, lines[2 * i + 1], lines[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) lines[i] = next[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) StoreAll(lines[i], d, to + i * to_stride);
}

// The source is contiguous down a column, and the target along a row. The last squares overlap
// their neighbours.
template <typename T, int64_t kMaxSide>
void Transpose(const std::byte* from, std::byte* to, const CopyDimension& rows,
               const CopyDimension& columns) {
  constexpr int64_t kSide = std::min(kMaxSide, kLanes<T>);
  constexpr int64_t kWidth = sizeof(T);
  constexpr int64_t kBand = 256 / kWidth;
  if (std::min(rows.size, columns.size) < kSide) {
    if constexpr (kSide > 4) return Transpose<T, 4>(from, to, rows, columns);
    return CopyElements<kWidth>(from, to, rows, columns);
  }
  const CopyDimension down = rows;
  const CopyDimension across = columns;
  for (int64_t band = 0; band < across.size; band += kBand) {
    for (int64_t row = 0; row < down.size; row += kSide) {
      const int64_t i = std::min(row, down.size - kSide);
      for (int64_t column = band; column < std::min(band + kBand, across.size); column += kSide) {
        const int64_t j = std::min(column, across.size - kSide);
        TransposeSquare(hn::CappedTag<T, kSide>(), from + i * kWidth + j * across.from_stride,
                        across.from_stride, to + i * down.to_stride + j * kWidth, down.to_stride);
      }
    }
  }
}

#endif  // HWY_TARGET != HWY_SCALAR

#if HWY_TARGET == HWY_AVX3

// How many of the rows fit in one vector, on both sides. Zero if some stride is negative.
template <typename T>
int64_t RowsPerVector(const CopyDimension& rows, const CopyDimension& columns) {
  constexpr int64_t kWidth = sizeof(T);
  int64_t count = kLanes<T>;
  for (const auto side : {&CopyDimension::from_stride, &CopyDimension::to_stride}) {
    const int64_t down = rows.*side, across = columns.*side;
    const int64_t spare = (kLanes<T> - 1) * kWidth - (columns.size - 1) * across;
    if (down < 0 || across < 0 || spare < 0 || (down | across) % kWidth != 0) return 0;
    if (down > 0) count = std::min(count, spare / down + 1);
  }
  return count;
}

// Copies several rows at a time with one load, one permutation and one masked store. That is done
// for each of `repeats` in turn, over stretches that stay in the cache.
template <typename T>
void Shuffle(const std::byte* from, std::byte* to, CopyDimension repeats, CopyDimension rows,
             CopyDimension columns) {
  constexpr int64_t kWidth = sizeof(T);
  constexpr int64_t kGroupsPerStretch = 128;
  const int64_t group = RowsPerVector<T>(rows, columns);
  const hn::ScalableTag<T> d;
  T sources[kLanes<T>] = {};
  uint64_t read = 0, written = 0;
  for (int64_t i = 0; i < group; ++i) {
    for (int64_t j = 0; j < columns.size; ++j) {
      const int64_t lane = (i * rows.to_stride + j * columns.to_stride) / kWidth;
      sources[lane] = (i * rows.from_stride + j * columns.from_stride) / kWidth;
      read |= uint64_t{1} << sources[lane];
      written |= uint64_t{1} << lane;
    }
  }
  const auto permutation = hn::IndicesFromVec(d, hn::LoadU(d, sources));
  const auto reads = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&read));
  const auto writes = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&written));
  const int64_t groups = group == 0 ? 0 : rows.size / group;
  const int64_t from_step = group * rows.from_stride, to_step = group * rows.to_stride;
  for (int64_t first = 0; first < groups; first += kGroupsPerStretch) {
    const int64_t end = std::min(first + kGroupsPerStretch, groups);
    ForEachRow(from, to, repeats, [=](const std::byte* source, std::byte* target) HWY_ATTR {
      for (int64_t i = first; i < end; ++i) {
        const auto v = hn::MaskedLoad(reads, d, reinterpret_cast<const T*>(source + i * from_step));
        hn::BlendedStore(hn::TableLookupLanes(v, permutation), writes, d,
                         reinterpret_cast<T*>(target + i * to_step));
      }
    });
  }
  rows.size -= groups * group;
  ForEachRow(from + groups * from_step, to + groups * to_step, repeats,
             [&](const std::byte* source, std::byte* target)
                 HWY_ATTR { CopyElements<kWidth>(source, target, rows, columns); });
}

// For blocks with short rows, or with small strides in one dimension. Null for others.
template <typename T>
BlockCopy SelectShuffle(const CopyDimension& rows, const CopyDimension& columns) {
  using Dim = const CopyDimension&;
  static constexpr CopyDimension kOnce = {1, 0, 0};
  constexpr int64_t kLong = 64;  // Repays working out the permutation.
  if (rows.size >= kLong && RowsPerVector<T>(rows, columns) >= 2) {
    return [](const std::byte* from, std::byte* to, Dim down, Dim across) {
      Shuffle<T>(from, to, kOnce, down, across);
    };
  }
  const bool is_stepping =
      columns.to_stride == sizeof(T) && columns.from_stride <= 2 * int64_t{sizeof(T)};
  if (columns.size >= kLong && !is_stepping && RowsPerVector<T>(columns, kOnce) >= 3) {
    return [](const std::byte* from, std::byte* to, Dim down, Dim across) {
      Shuffle<T>(from, to, down, across, kOnce);
    };
  }
  if (rows.size >= kLong && RowsPerVector<T>(rows, kOnce) >= 3) {
    return [](const std::byte* from, std::byte* to, Dim down, Dim across) {
      Shuffle<T>(from, to, across, down, kOnce);
    };
  }
  return nullptr;
}

#endif  // HWY_TARGET == HWY_AVX3

template <typename T>
BlockCopy SelectForType([[maybe_unused]] const CopyDimension& rows, const CopyDimension& columns) {
  constexpr int64_t kWidth = sizeof(T);
  if (columns.to_stride != kWidth) return CopyElements<kWidth>;
  if (columns.from_stride == 0) return FillRows<T>;
#if HWY_TARGET != HWY_SCALAR
  if (rows.from_stride == kWidth) return Transpose<T, 16>;
  if (columns.from_stride == 2 * kWidth) return CopyStepping<T, 2>;
  if constexpr (kWidth > 1) {
    if (columns.from_stride == -kWidth) return CopyStepping<T, -1>;
  }
#endif
  return CopyElements<kWidth>;
}

BlockCopy SelectBlock(int64_t width, const CopyDimension& rows, const CopyDimension& columns) {
#if HWY_TARGET == HWY_AVX3
  if (const BlockCopy shuffle = width == 4   ? SelectShuffle<uint32_t>(rows, columns)
                                : width == 8 ? SelectShuffle<uint64_t>(rows, columns)
                                             : nullptr) {
    return shuffle;
  }
#endif
  if (columns.from_stride == width && columns.to_stride == width) {
    return width >= 4 ? CopyRows<uint32_t> : CopyRows<uint8_t>;
  }
  if (width == 1) return SelectForType<uint8_t>(rows, columns);
  if (width == 2) return SelectForType<uint16_t>(rows, columns);
  if (width == 4) return SelectForType<uint32_t>(rows, columns);
  return width == 8 ? SelectForType<uint64_t>(rows, columns) : CopyElements<16>;
}

}  // namespace
}  // namespace xla_like::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_like::kernels {

HWY_EXPORT(SelectBlock);

BlockCopy SelectBlockCopy(int64_t width, const CopyDimension& rows, const CopyDimension& columns) {
  return HWY_DYNAMIC_DISPATCH(SelectBlock)(width, rows, columns);
}

}  // namespace xla_like::kernels
#endif  // HWY_ONCE
