// cuFFT, in f64. Like the real one, a transform to real numbers destroys its input.

#include <algorithm>
#include <cmath>
#include <complex>
#include <deque>
#include <mutex>
#include <numbers>
#include <vector>

#include "xla_like/backends/gpu/cuda/libraries.h"
#include "xla_like/backends/gpu/double/fake_driver.h"

namespace xla_like::gpu::fake {
namespace {

using Number = std::complex<double>;
using Numbers = std::vector<Number>;

// Cooley and Tukey, by the smallest factor.
void TransformLine(const Number* in, int64_t stride, int64_t length, int sign, Number* out) {
  if (length == 1) return static_cast<void>(*out = *in);
  int64_t factor = 2;
  while (length % factor != 0) ++factor;
  const int64_t rest = length / factor;
  Numbers parts(length);
  for (int64_t i = 0; i < factor; ++i)
    TransformLine(in + i * stride, stride * factor, rest, sign, &parts[i * rest]);
  for (int64_t k = 0; k < length; ++k) {
    out[k] = parts[k % rest];
    for (int64_t i = 1; i < factor; ++i) {
      const double turns = static_cast<double>(i * k % length) / static_cast<double>(length);
      out[k] += parts[i * rest + k % rest] * std::polar(1.0, sign * 2 * std::numbers::pi * turns);
    }
  }
}

struct Plan {
  int kind() const { return type & ~Cufft::kDouble; }
  int64_t half_size() const { return size / lengths.back() * (lengths.back() / 2 + 1); }

  void Transform(Numbers& values, int sign) const {
    int64_t inner = size;
    for (const int64_t length : lengths) {
      inner /= length;
      Numbers line(length);
      for (int64_t i = 0; i < size / length; ++i) {
        Number* first = &values[i / inner * inner * length + i % inner];
        TransformLine(first, inner, length, sign, line.data());
        for (int64_t k = 0; k < length; ++k) first[k * inner] = line[k];
      }
    }
  }

  // The position of the opposite frequency.
  int64_t Mirror(int64_t at) const {
    int64_t mirror = 0, inner = size;
    for (const int64_t length : lengths) {
      inner /= length;
      mirror += (length - at / inner % length) % length * inner;
    }
    return mirror;
  }

  int64_t InReal(int64_t at) const { return at / lengths.back() * pitch + at % lengths.back(); }

  // The position in a half spectrum, or -1.
  int64_t InHalf(int64_t at) const {
    const int64_t half = lengths.back() / 2 + 1, column = at % lengths.back();
    return column < half ? at / lengths.back() * half + column : -1;
  }

  template <typename Real>
  void ToReal(std::complex<Real>* in, Real* out) const {
    Numbers values(size);
    for (int64_t i = 0; i < size; ++i)
      values[i] = InHalf(i) >= 0 ? in[InHalf(i)] : std::conj(in[InHalf(Mirror(i))]);
    for (int64_t i = 0; i < size; ++i) {
      Require(!(std::abs(values[i] - std::conj(values[Mirror(i)])) > 0),
              "a real signal's spectrum is Hermitian");
    }
    Transform(values, Cufft::kInverse);
    for (int64_t i = 0; i < size; ++i) out[InReal(i)] = static_cast<Real>(values[i].real());
    std::fill_n(in, half_size(), NAN);
  }

  template <typename Real>
  void FromReal(const Real* in, std::complex<Real>* out) const {
    Numbers values(size);
    for (int64_t i = 0; i < size; ++i) values[i] = in[InReal(i)];
    Transform(values, Cufft::kForward);
    for (int64_t i = 0; i < size; ++i) {
      if (InHalf(i) >= 0) out[InHalf(i)] = values[i];
    }
  }

  template <typename Real>
  void Run(void* in, void* out, int sign) const {
    using Complex = std::complex<Real>;
    auto *from = static_cast<Complex*>(in), *to = static_cast<Complex*>(out);
    for (int64_t batch = 0; batch < batches; ++batch) {
      if (kind() == Cufft::kR2C)
        FromReal(static_cast<Real*>(in) + InReal(batch * size), to + batch * half_size());
      if (kind() == Cufft::kC2R)
        ToReal(from + batch * half_size(), static_cast<Real*>(out) + InReal(batch * size));
      if (kind() != Cufft::kC2C) continue;
      Numbers values(size);
      for (int64_t i = 0; i < size; ++i) values[i] = from[batch * distance + i * stride];
      Transform(values, sign);
      for (int64_t i = 0; i < size; ++i) to[batch * distance + i * stride] = values[i];
    }
  }

  void RequireArray(const void* data, bool is_real) const {
    const int64_t width = type == kind() ? 8 : 16;
    Require(reinterpret_cast<uintptr_t>(data) % width == 0,
            "an fft's arrays are aligned as complex numbers");
    RequireDeviceMemory(data, is_real
                                  ? (InReal(batches * size - 1) + 1) * width / 2
                                  : batches * (kind() == Cufft::kC2C ? size : half_size()) * width);
  }

  std::vector<int64_t> lengths;
  int64_t size = 1, stride = 1, distance = 0, pitch = 0, batches = 0;
  int type = 0;
  void* stream = nullptr;
  bool has_work_area = true;
};

std::mutex plans_mutex;
std::deque<Plan> plans;

Plan& PlanOf(int number) {
  const std::lock_guard lock(plans_mutex);
  return plans[number];
}

}  // namespace

extern "C" {

int cufftCreate(int* plan) {
  const std::lock_guard lock(plans_mutex);
  *plan = static_cast<int>(plans.size());
  return plans.emplace_back(), 0;
}
int cufftDestroy(int plan) { return RequireContext(), PlanOf(plan) = {}, 0; }
int cufftSetAutoAllocation(int plan, int allocates) {
  return PlanOf(plan).has_work_area = allocates != 0, 0;
}
int cufftSetStream(int plan, void* stream) { return PlanOf(plan).stream = stream, 0; }

int cufftSetWorkArea(int plan, void* work) {
  RequireDeviceMemory(work, PlanOf(plan).size);
  return PlanOf(plan).has_work_area = true, 0;
}

int cufftMakePlanMany64(int number, int rank, long long* lengths, long long* in_embedding,
                        long long in_stride, long long in_distance, long long* out_embedding,
                        long long out_stride, long long out_distance, int type, long long batches,
                        size_t* work_bytes) {
  RequireContext();
  Require(rank >= 1 && rank <= 3 && batches >= 1, "an fft has a batch, and 1 to 3 dimensions");
  Plan& plan = PlanOf(number);
  plan.lengths.assign(lengths, lengths + rank);
  for (const int64_t length : plan.lengths) plan.size *= length;
  plan.type = type;
  plan.batches = batches;
  plan.stride = in_embedding != nullptr ? in_stride : 1;
  plan.distance = in_embedding != nullptr ? in_distance : plan.size;
  const long long* real_embedding = plan.kind() == Cufft::kR2C ? in_embedding : out_embedding;
  plan.pitch = (real_embedding != nullptr ? real_embedding : lengths)[rank - 1];
  long long real_distance = in_distance, complex_distance = out_distance;
  if (plan.kind() == Cufft::kC2R) std::swap(real_distance, complex_distance);
  const bool only_pads_rows = in_stride == 1 && real_distance == plan.InReal(plan.size) &&
                              complex_distance == plan.half_size();
  Require(
      in_embedding == nullptr ||
          (in_stride == out_stride &&
           (plan.kind() == Cufft::kC2C ? in_distance == out_distance : only_pads_rows)),
      "the double has strides only between complex arrays of one layout, and between real rows");
  return *work_bytes = plan.size, 0;
}

int cufftXtExec(int number, void* in, void* out, int direction) {
  RequireContext();
  const Plan& plan = PlanOf(number);
  Require(plan.has_work_area, "an fft has a work area");
  plan.RequireArray(in, plan.kind() == Cufft::kR2C);
  plan.RequireArray(out, plan.kind() == Cufft::kC2R);
  Enqueue(plan.stream, [=] {
    plan.type == plan.kind() ? plan.Run<float>(in, out, direction)
                             : plan.Run<double>(in, out, direction);
  });
  return 0;
}

}  // extern "C"

}  // namespace xla_like::gpu::fake
