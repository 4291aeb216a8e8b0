// What the files that compile kernels have in common.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_KERNEL_SUPPORT_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_KERNEL_SUPPORT_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "xla_like/backends/cpu/kernels/workers.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/module.h"
#include "xla_like/runtime/device.h"

namespace xla_like::kernels {

using KernelOr = absl::StatusOr<std::unique_ptr<Kernel>>;

// Room on the stack for one value of each of `count` arrays, such as a pointer.
// NOLINTBEGIN(bugprone-macro-parentheses): `Type` is a type.
#define XL_STACK_ARRAY(Type, count) \
  static_cast<Type*>(__builtin_alloca_with_align(sizeof(Type) * (count), 8 * 64))
// NOLINTEND(bugprone-macro-parentheses)

// A kernel that hands out parts of its scratch memory while it is compiled.
class KernelWithScratch : public Kernel {
 public:
  int64_t scratch_bytes() const final { return scratch_bytes_; }

 protected:
  // Returns the offset of the part, which is aligned to a cache line.
  int64_t ReserveScratch(int64_t bytes) {
    const int64_t offset = scratch_bytes_;
    scratch_bytes_ += (bytes + 63) / 64 * 64;
    return offset;
  }

 private:
  int64_t scratch_bytes_ = 0;
};

// For a kernel class with a method `absl::Status Compile(arguments...)`.
template <typename KernelClass, typename... Arguments>
KernelOr MakeKernel(const Arguments&... arguments) {
  auto kernel = std::make_unique<KernelClass>();
  XL_RETURN_IF_ERROR(kernel->Compile(arguments...));
  return std::unique_ptr<Kernel>(std::move(kernel));
}

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_KERNEL_SUPPORT_H_
