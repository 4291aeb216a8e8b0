// S::kGroups matrix products, of S::kRows by S::kDepth by S::kColumns, whose elements are anywhere:
// S::Left and S::Right fetch them, and S::Store takes a sum. The depth is cut into S::kSplits
// spans.

namespace xl {

XL_INLINE float MultiplyAdd(float a, float b, float sum) { return fmaf(a, b, sum); }
XL_INLINE double MultiplyAdd(double a, double b, double sum) { return fma(a, b, sum); }

template <typename T>
XL_INLINE T MultiplyAdd(T a, T b, T sum) {
  return T(uint64(a) * uint64(b) + uint64(sum));
}

template <typename T>
XL_INLINE Complex<T> MultiplyAdd(Complex<T> a, Complex<T> b, Complex<T> sum) {
  return {MultiplyAdd(-a.imag, b.imag, MultiplyAdd(a.real, b.real, sum.real)),
          MultiplyAdd(a.imag, b.real, MultiplyAdd(a.real, b.imag, sum.imag))};
}

// A thread for each sum, for matrices that would leave most of a tile empty.
template <typename S>
XL_INLINE void MultiplyDirectly(Arrays p) {
  using Index = typename S::Index;
  const Index number = Index(blockIdx.x) * S::kThreads + threadIdx.x;
  const Index column = number % S::kColumns, group = number / S::kColumns % S::kGroups;
  const Index rest = number / S::kColumns / S::kGroups;
  const Index row = rest % S::kRows, split = rest / S::kRows;
  if (split >= S::kSplits) return;
  typename S::Value sum = {};
#pragma unroll 4
  for (Index k = split * S::kSpan; k < Lesser<Index>((split + 1) * S::kSpan, S::kDepth); ++k) {
    sum = MultiplyAdd(S::Left(p, group, row, k), S::Right(p, group, column, k), sum);
  }
  S::Store(p, split, group, row, column, sum);
}

// One operand's part of a step, on its way to shared memory. Neighbouring threads fetch along
// whichever of the two dimensions is contiguous.
template <typename S, int kWidth, bool kAlongDepth>
struct Panel {
  using Value = typename S::Value;
  using Index = typename S::Index;
  static constexpr int kEach = (kWidth * S::kStep + S::kThreads - 1) / S::kThreads;
  // The padding spreads a column over the banks.
  struct alignas(16) Shared {
    Value at[S::kStep][kWidth + 16 / sizeof(Value)];
  };

  static XL_INLINE int Depth(int i) {
    const uint32 at = i * S::kThreads + threadIdx.x;
    return (kAlongDepth ? at : at / kWidth) % S::kStep;
  }
  static XL_INLINE int Across(int i) {
    const uint32 at = i * S::kThreads + threadIdx.x;
    return (kAlongDepth ? at / S::kStep : at) % kWidth;
  }

  template <typename Element>
  XL_INLINE void Fetch(Index first, Index size, Index depth, Element element) {
#pragma unroll
    for (int i = 0; i < kEach; ++i) {
      const Index k = depth + Depth(i);
      const bool exists = S::kDepth % S::kStep == 0 || k < S::kDepth;
      const Value value = element(Lesser<Index>(first + Across(i), size - 1), exists ? k : 0);
      values[i] = exists ? value : Value{};
    }
  }

  XL_INLINE void Publish(Shared& shared) const {
#pragma unroll
    for (int i = 0; i < kEach; ++i) shared.at[Depth(i)][Across(i)] = values[i];
  }

  Value values[kEach];
};

// A block is 16 by 16 threads, each with kRowsEach by kColumnsEach sums. It fetches the next step
// while it multiplies this one.
template <typename S>
XL_INLINE void MultiplyTiles(Arrays p) {
  using Index = typename S::Index;
  using Value = typename S::Value;
  constexpr int kSide = 16, kHeight = kSide * S::kRowsEach, kWidth = kSide * S::kColumnsEach;
  constexpr Index kAcross = (S::kColumns + kWidth - 1) / kWidth;
  constexpr Index kDown = (S::kRows + kHeight - 1) / kHeight;
  const Index left_edge = blockIdx.x % kAcross * kWidth,
              top = blockIdx.x / kAcross % kDown * kHeight;
  const Index rest = blockIdx.x / kAcross / kDown;
  const Index group = rest % S::kGroups, split = rest / S::kGroups;
  const int row = threadIdx.x / kSide * S::kRowsEach,
            column = threadIdx.x % kSide * S::kColumnsEach;

  Panel<S, kHeight, S::kLeftAlongDepth != 0> left;
  Panel<S, kWidth, S::kRightAlongDepth != 0> right;
  __shared__ typename decltype(left)::Shared lefts;
  __shared__ typename decltype(right)::Shared rights;
  const auto fetch = [&](Index depth) {
    left.Fetch(top, S::kRows, depth, [&](Index i, Index k) { return S::Left(p, group, i, k); });
    right.Fetch(left_edge, S::kColumns, depth,
                [&](Index i, Index k) { return S::Right(p, group, i, k); });
  };

  Value sums[S::kRowsEach][S::kColumnsEach] = {};
  const Index end = Lesser<Index>((split + 1) * S::kSpan, S::kDepth);
  fetch(split * S::kSpan);
#pragma unroll 1
  for (Index depth = split * S::kSpan; depth < end; depth += S::kStep) {
    left.Publish(lefts);
    right.Publish(rights);
    __syncthreads();
    if (depth + S::kStep < end) fetch(depth + S::kStep);
#pragma unroll
    for (int k = 0; k < S::kStep; ++k) {
      const auto a = At<Vector<Value, S::kRowsEach>>(&lefts.at[k][row]);
      const auto b = At<Vector<Value, S::kColumnsEach>>(&rights.at[k][column]);
#pragma unroll
      for (int i = 0; i < S::kRowsEach * S::kColumnsEach; ++i) {
        Value& sum = sums[i / S::kColumnsEach][i % S::kColumnsEach];
        sum = MultiplyAdd(a.at[i / S::kColumnsEach], b.at[i % S::kColumnsEach], sum);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < S::kRowsEach * S::kColumnsEach; ++i) {
    const int down = i / S::kColumnsEach, across = i % S::kColumnsEach;
    if (top + row + down < S::kRows && left_edge + column + across < S::kColumns) {
      S::Store(p, split, group, top + row + down, left_edge + column + across, sums[down][across]);
    }
  }
}

}  // namespace xl
