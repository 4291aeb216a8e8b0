// The digits of a chain while it is traced. A digit may be split after it has been used.

#ifndef XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_DIGIT_TREE_H_
#define XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_DIGIT_TREE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace xla_like::kernels::fft {

using Digit = int32_t;
using Digits = std::vector<Digit>;  // The most significant first. None has the size 1.

bool Contains(const Digits& digits, Digit digit);
Digits Without(Digits digits, const Digits& others);
Digits Common(Digits digits, const Digits& others);
Digits Join(Digits digits, const Digits& others);

class DigitTree {
 public:
  Digits New(int64_t size);
  int64_t SizeOf(const Digits& digits) const;
  int64_t SizeOf(Digit digit) const { return nodes_[digit].size; }
  int32_t count() const { return static_cast<int32_t>(nodes_.size()); }

  // The same index in digits that have not been split.
  Digits Leaves(const Digits& digits) const;

  // Removes leading digits whose sizes multiply to `size`, if a split can make that so.
  std::optional<Digits> TakeLeading(Digits& digits, int64_t size);

  // Rewrites `lists`, which are all the uses of any digit, in as few digits as possible.
  void Simplify(std::span<Digits* const> lists);

 private:
  struct Node {
    int64_t size;
    Digits parts;
  };

  std::vector<Node> nodes_;
};

}  // namespace xla_like::kernels::fft

#endif  // XLA_LIKE_BACKENDS_CPU_KERNELS_FFT_DIGIT_TREE_H_
