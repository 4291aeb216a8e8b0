// Runs a LAPACK routine on each matrix of a batch. OpenBLAS supplies the routines. It starts
// threads and slows start-up, so it is loaded only when a module needs it.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_LAPACK_KERNEL_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_LAPACK_KERNEL_H_

#include <array>
#include <functional>
#include <type_traits>
#include <vector>

#include "xla_like/backends/cpu/kernels/kernel_support.h"

namespace xla_like::kernels {

class LapackRoutine {
 public:
  // `name` is without the letter for the type: "potrf".
  static absl::StatusOr<LapackRoutine> Find(absl::string_view name, ElementType type);

  // Takes addresses, option letters and ints, and passes them all by address, as Fortran does.
  template <typename... Arguments>
  void operator()(Arguments... arguments) const {
    constexpr size_t kLetterLength = 1;  // Hidden arguments; no routine here has over four.
    using Function = void (*)(decltype(Address(arguments))..., size_t, size_t, size_t, size_t);
    reinterpret_cast<Function>(address_)(Address(arguments)..., kLetterLength, kLetterLength,
                                         kLetterLength, kLetterLength);
  }

 private:
  explicit LapackRoutine(void* address) : address_(address) {}

  template <typename T>
  static const void* Address(const T& argument) {
    if constexpr (std::is_pointer_v<T>) {
      return argument;
    } else {
      static_assert(std::is_same_v<T, int> || std::is_same_v<T, char>);
      return &argument;
    }
  }

  void* address_;
};

// One problem of the batch, with column-major matrices.
struct LapackArrays {
  static constexpr int kMaxResults = 5;

  std::array<std::byte*, kMaxResults> results;
  std::byte* other_operand;
  std::byte* work;
  int work_length;  // In elements. It is -1 when the routine is only asked how many it wants.
  std::byte* real_work;
  std::byte* integer_work;
};

struct LapackPlan {
  static constexpr int kOtherOperand = -1;

  // For each operand, the result that starts as its copy, since LAPACK works in place.
  std::vector<int> places = {0};
  bool needs_work = false;
  int64_t real_work_length = 0;
  int64_t integer_work_length = 0;
  std::function<void(const LapackArrays&)> solve;
};

// The shapes of `instruction` must be those that `plan.solve` expects. Its operand of the
// highest rank is a batch of matrices.
KernelOr MakeLapackKernel(const HloInstruction& instruction, const LapackPlan& plan);

}  // namespace xla_like::kernels

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_LINALG_LAPACK_KERNEL_H_
