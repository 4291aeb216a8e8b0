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
