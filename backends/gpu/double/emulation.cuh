// Lets the host's compiler build CUDA C++. The threads of a block take turns on one host thread.

#include <math.h>

#define __device__
#define __host__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local

namespace emulation {

struct Triple {
  unsigned x, y, z;
};
// kernel_runner.h has the same.
struct Thread {
  Triple index, block, block_size, grid_size;
  void (*sync_block)();
  // Waits for the warp, and returns every lane's value. A lane that has exited gives 0.
  const unsigned long long* (*sync_warp)(unsigned long long value);
};
static thread_local const Thread* thread;

inline int Lane() {
  const Triple &index = thread->index, &size = thread->block_size;
  return (index.x + size.x * (index.y + size.y * index.z)) % 32;
}

template <typename T>
T Shuffle(T value, int source) {
  static_assert(sizeof(T) <= 8);
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  __builtin_memcpy(&value, thread->sync_warp(bits) + source, sizeof(T));
  return value;
}

template <typename To, typename From>
To Bits(From from) {
  return __builtin_bit_cast(To, from);
}

template <typename T, typename Function>
T Update(T* address, Function function) {
  const T old = *address;
  *address = function(old);
  return old;
}

template <typename... Parameters>
const unsigned* ParameterSizes(void (*)(Parameters...)) {
  static const unsigned sizes[] = {sizeof(Parameters)..., 0};
  return sizes;
}

template <int... kIndices>
struct Caller {
  template <typename... Parameters>
  static void Call(void (*kernel)(Parameters...), void** arguments) {
    kernel(*static_cast<Parameters*>(arguments[kIndices])...);
  }
};

template <typename... Parameters>
void Run(void (*kernel)(Parameters...), void** arguments, const Thread* current) {
  thread = current;
  Caller<__integer_pack(int(sizeof...(Parameters)))...>::Call(kernel, arguments);
}

}  // namespace emulation

#define EMULATE_KERNEL(name)                                                            \
  extern "C" const unsigned* name##_sizes() { return emulation::ParameterSizes(name); } \
  extern "C" void name##_run(void** arguments, const emulation::Thread* thread) {       \
    emulation::Run(name, arguments, thread);                                            \
  }

#define threadIdx emulation::thread->index
#define blockIdx emulation::thread->block
#define blockDim emulation::thread->block_size
#define gridDim emulation::thread->grid_size

inline void __syncthreads() { emulation::thread->sync_block(); }
inline void __syncwarp(unsigned = ~0u) { emulation::thread->sync_warp(0); }
inline void __threadfence() {}

inline unsigned __ballot_sync(unsigned, bool vote) {
  const unsigned long long* votes = emulation::thread->sync_warp(vote);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; ++lane) bits |= votes[lane] << lane;
  return bits;
}

template <typename T>
T __shfl_sync(unsigned, T value, int source, int width = 32) {
  return emulation::Shuffle(value, emulation::Lane() / width * width + source % width);
}
template <typename T>
T __shfl_xor_sync(unsigned, T value, int mask, int = 32) {
  return emulation::Shuffle(value, emulation::Lane() ^ mask);
}
template <typename T>
T __shfl_down_sync(unsigned, T value, int distance, int width = 32) {
  const int lane = emulation::Lane();
  return emulation::Shuffle(value, lane % width + distance < width ? lane + distance : lane);
}
template <typename T>
T __shfl_up_sync(unsigned, T value, int distance, int width = 32) {
  const int lane = emulation::Lane();
  return emulation::Shuffle(value, lane % width >= distance ? lane - distance : lane);
}

// No other thread runs meanwhile.
template <typename T>
T atomicAdd(T* address, T value) {
  return emulation::Update(address, [&](T old) { return old + value; });
}
template <typename T>
T atomicMin(T* address, T value) {
  return emulation::Update(address, [&](T old) { return value < old ? value : old; });
}
template <typename T>
T atomicMax(T* address, T value) {
  return emulation::Update(address, [&](T old) { return value > old ? value : old; });
}
template <typename T>
T atomicCAS(T* address, T expected, T value) {
  return emulation::Update(address, [&](T old) { return old == expected ? value : old; });
}

inline unsigned __float_as_uint(float value) { return emulation::Bits<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return emulation::Bits<float>(bits); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
inline long long __mul64hi(long long a, long long b) { return __int128_t(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t(a) * b >> 64;
}
