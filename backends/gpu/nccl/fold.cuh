// Folds the ranks' terms in rank order. The text before it defines the struct `Fold`: the types
// Storage and Value, and the functions Load, Combine and Store.

template <int kWidth>
struct alignas(kWidth > 1 ? 16 : alignof(Fold::Storage)) Pack {
  Fold::Storage elements[kWidth];
};

template <int kWidth>
__device__ void FoldPacks(const char* terms, long long stride, int num_terms, char* out,
                          long long first, long long end) {
  const long long step = (long long)gridDim.x * blockDim.x;
  for (long long i = first + blockIdx.x * blockDim.x + threadIdx.x; i < end; i += step) {
    Fold::Value values[kWidth];
    Pack<kWidth> pack = ((const Pack<kWidth>*)terms)[i];
#pragma unroll
    for (int j = 0; j < kWidth; ++j) values[j] = Fold::Load(pack.elements[j]);
    for (int term = 1; term < num_terms; ++term) {
      pack = ((const Pack<kWidth>*)(terms + term * stride))[i];
#pragma unroll
      for (int j = 0; j < kWidth; ++j) values[j] = Fold::Combine(values[j], Fold::Load(pack.elements[j]));
    }
#pragma unroll
    for (int j = 0; j < kWidth; ++j) pack.elements[j] = Fold::Store(values[j]);
    ((Pack<kWidth>*)out)[i] = pack;
  }
}

// `terms` and `stride` are multiples of 16.
extern "C" __global__ void fold(const char* terms, long long stride, int num_terms, char* out,
                                long long count) {
  constexpr int kWidth = 16 / sizeof(Fold::Storage);
  const long long packs = (unsigned long long)out % 16 == 0 ? count / kWidth : 0;
  FoldPacks<kWidth>(terms, stride, num_terms, out, 0, packs);
  FoldPacks<1>(terms, stride, num_terms, out, packs * kWidth, count);
}
