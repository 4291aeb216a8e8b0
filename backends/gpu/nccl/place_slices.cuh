// Moves the slices of a ragged all-to-all from where they arrived to the rows that their senders
// name. A slice that does not fit is left out: the host reports it.

struct Slice {
  long long offset, bytes;
};
struct alignas(16) Word16 {
  long long low, high;
};

template <typename Word>
__device__ void CopyWords(const char* from, char* to, long long bytes) {
  const long long step = (long long)gridDim.x * blockDim.x;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < bytes / sizeof(Word); i += step) {
    ((Word*)to)[i] = ((const Word*)from)[i];
  }
}

extern "C" __global__ void place_slices(const Slice* slices, const long long* first_rows,
                                        long long num_slices, const char* arrived, char* out,
                                        long long row_bytes, long long out_bytes) {
  for (long long index = blockIdx.y; index < num_slices; index += gridDim.y) {
    const Slice slice = slices[index];
    const long long row = first_rows[index];
    if (slice.bytes == 0 || row < 0 || row > (out_bytes - slice.bytes) / row_bytes) continue;
    const char* from = arrived + slice.offset;
    char* to = out + row * row_bytes;
    const unsigned long long bits = (unsigned long long)from | (unsigned long long)to | slice.bytes;
    if (bits % 16 == 0) CopyWords<Word16>(from, to, slice.bytes);
    else if (bits % 4 == 0) CopyWords<int>(from, to, slice.bytes);
    else CopyWords<char>(from, to, slice.bytes);
  }
}
