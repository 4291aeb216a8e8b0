// The custom calls that JAX emits for lgamma and digamma on the CPU. Both branch on the argument's
// range, and are computed in f64, one element at a time.

#include <cmath>
#include <numbers>

#include "xla_like/backends/cpu/kernels/ops/operations.h"

namespace xla_like::kernels {
namespace {

constexpr int64_t kWorkPerElement = 100;

double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double Digamma(double x) {
  constexpr double kPi = std::numbers::pi;
  if (x == 0) return -1 / x;
  if (x < 0) {
    const double fraction = x - std::round(x);
    return fraction == 0 ? NAN : Digamma(1 - x) - kPi / std::tan(kPi * fraction);
  }
  // digamma(x) = digamma(x + 1) - 1 / x, up to where the asymptotic series is exact in f64.
  double sum = 0;
  while (x < 12) sum -= 1 / x++;
  // B(2k) / 2k, from k = 7 down to 1.
  constexpr double kSeries[] = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                1.0 / 252, -1.0 / 120,     1.0 / 12};
  double tail = 0;
  for (double coefficient : kSeries) tail = (tail + coefficient) / (x * x);
  return sum + std::log(x) - 0.5 / x - tail;
}

template <typename T>
class GammaKernel : public Kernel {
 public:
  GammaKernel(double (*function)(double), int64_t count) : function_(function), count_(count) {}

  void Run(const KernelArguments& arguments) const override {
    const T* in = reinterpret_cast<const T*>(arguments.operands[0]);
    T* out = reinterpret_cast<T*>(arguments.results[0]);
    ParallelFor(arguments.workers, count_, kWorkPerElement, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) out[i] = static_cast<T>(function_(in[i]));
    });
  }

  bool MayOverwrite(int, int) const override { return true; }

 private:
  double (*function_)(double);
  int64_t count_;
};

KernelOr Compile(const HloInstruction& call, double (*function)(double)) {
  const Shape& shape = call.shape();
  if (call.operand_count() == 1 && shape.is_array() && call.operand(0)->shape() == shape) {
    const int64_t count = shape.element_count();
    if (shape.type() == ElementType::kF32)
      return std::make_unique<GammaKernel<float>>(function, count);
    if (shape.type() == ElementType::kF64)
      return std::make_unique<GammaKernel<double>>(function, count);
  }
  return InvalidArgument("expected one f32 or f64 operand of the result's shape, ",
                         shape.ToString());
}

}  // namespace

KernelOr CompileLogGamma(const HloInstruction& call) { return Compile(call, LogGamma); }
KernelOr CompileDigamma(const HloInstruction& call) { return Compile(call, Digamma); }

}  // namespace xla_like::kernels
