// Keeps what different ranks write on different cache lines, and waits kindly for a line.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_CACHE_LINES_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_CACHE_LINES_H_

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

#include "xla_like/core/alignment.h"

namespace xla_like {

// Processors fetch lines in pairs, so data with different writers is kept this far apart.
constexpr int64_t kApart = 2 * kCacheLineBytes;

template <typename T>
struct ApartAllocator {
  using value_type = T;
  ApartAllocator() = default;
  template <typename U>
  ApartAllocator(const ApartAllocator<U>&) {}

  T* allocate(size_t count) {
    return static_cast<T*>(operator new (RoundUp(count * sizeof(T), kApart),
                                         std::align_val_t{kApart}));
  }
  void deallocate(T* memory, size_t) {
    operator delete (static_cast<void*>(memory), std::align_val_t{kApart});
  }
  bool operator==(const ApartAllocator&) const = default;
};

// For what a rank writes on every call: ranks that are threads share one heap.
template <typename T>
using ApartVector = std::vector<T, ApartAllocator<T>>;

// Goes between two looks at a line that another core is about to write.
inline void PauseSpinning() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_CACHE_LINES_H_
