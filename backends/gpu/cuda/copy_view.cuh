// Copies one strided view to another, a word a thread. No source gives zeros.

typedef unsigned long long u64;
struct WordView { char* data; u64 counts[5]; u64 strides[5]; int num_axes; };
struct alignas(16) Word16 { u64 low, high; };

template <typename Word, typename Index>
__device__ Word* WordAt(const WordView& view, Index index) {
  u64 offset = 0;
#pragma unroll
  for (int axis = 0; axis < 5; ++axis) {
    if (axis == view.num_axes) { offset += index * view.strides[axis]; break; }
    const Index count = view.counts[axis], outer = index / count;
    offset += (index - outer * count) * view.strides[axis];
    index = outer;
  }
  return (Word*)(view.data + offset);
}

template <typename Word, typename Index>
__device__ void CopyWords(const WordView& from, const WordView& to, Index count) {
  for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    *WordAt<Word>(to, i) = from.data ? *WordAt<Word>(from, i) : Word();
  }
}

template <typename Index>
__device__ void CopyAny(const WordView& from, const WordView& to, Index count) {
  switch (to.strides[0]) {
    case 1: return CopyWords<unsigned char>(from, to, count);
    case 2: return CopyWords<unsigned short>(from, to, count);
    case 4: return CopyWords<unsigned>(from, to, count);
    case 8: return CopyWords<u64>(from, to, count);
    default: return CopyWords<Word16>(from, to, count);
  }
}

extern "C" __global__ void copy_view(WordView from, WordView to, u64 count) {
  if (count < 1u << 31) CopyAny(from, to, (unsigned)count);
  else CopyAny(from, to, count);
}
