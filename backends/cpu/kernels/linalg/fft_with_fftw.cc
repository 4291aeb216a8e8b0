// Fourier transforms through FFTW. This is the only file that uses that library, which is GPL.

#include <fftw3.h>

#include <algorithm>
#include <mutex>

#include "xla_like/backends/cpu/kernels/elemental/element.h"
#include "xla_like/backends/cpu/kernels/linalg/linalg.h"
#include "xla_like/backends/cpu/kernels/tile/program.h"

namespace xla_like {
namespace {

// FFTW's planner may be used by one thread at a time.
std::mutex planner_mutex;

#define XL_DEFINE_FFTW_API(Name, RealType, prefix)                     \
  struct Name {                                                        \
    using Real = RealType;                                             \
    using Complex = prefix##complex;                                   \
    using Plan = prefix##plan;                                         \
    static constexpr auto kPlanComplex = prefix##plan_guru64_dft;      \
    static constexpr auto kPlanForward = prefix##plan_guru64_dft_r2c;  \
    static constexpr auto kPlanBackward = prefix##plan_guru64_dft_c2r; \
    static constexpr auto kRunComplex = prefix##execute_dft;           \
    static constexpr auto kRunForward = prefix##execute_dft_r2c;       \
    static constexpr auto kRunBackward = prefix##execute_dft_c2r;      \
    static constexpr auto kDestroy = prefix##destroy_plan;             \
  }
XL_DEFINE_FFTW_API(SingleFftw, float, fftwf_);
XL_DEFINE_FFTW_API(DoubleFftw, double, fftw_);
#undef XL_DEFINE_FFTW_API

// Transforms are run in groups that stay in cache until they have been scaled.
constexpr int64_t kGroupElements = 8192;
// What FFTW's vector code needs of an array.
constexpr uintptr_t kAlignment = 16;

template <typename Api>
class FftKernel : public KernelWithScratch {
 public:
  ~FftKernel() override {
    const std::lock_guard lock(planner_mutex);
    for (const Plan plan : plans_) {
      if (plan != nullptr) Api::kDestroy(plan);
    }
  }

  absl::Status Compile(const HloInstruction& fft) {
    type_ = fft.fft().type;
    const Dims& length = fft.fft().length;
    const Shape& input = fft.operand(0)->shape();
    const Dims from = LastDims(input, length.size()), to = LastDims(fft.shape(), length.size());
    const int64_t count = input.element_count() / Product(from);
    int64_t group = std::clamp<int64_t>(kGroupElements / Product(length), 1, count);
    while (count % group != 0) --group;
    groups_ = count / group;
    input_bytes_ = input.byte_size() / groups_;
    output_bytes_ = fft.shape().byte_size() / groups_;
    // FFTW overwrites the input of a real inverse transform of several dimensions.
    if (type_ == FftType::kIrfft && length.size() > 1) ReserveScratch(input.byte_size());

    std::vector<fftw_iodim64> axes;
    const Dims from_strides = RowMajorStrides(from), to_strides = RowMajorStrides(to);
    for (size_t i = 0; i < length.size(); ++i)
      axes.push_back({length[i], from_strides[i], to_strides[i]});
    const fftw_iodim64 batch = {group, Product(from), Product(to)};
    plans_[0] = MakePlan(axes, batch, FFTW_ESTIMATE);
    plans_[1] = MakePlan(axes, batch, FFTW_ESTIMATE | FFTW_UNALIGNED);
    if (plans_[0] == nullptr || plans_[1] == nullptr) {
      return Unimplemented("FFTW has no plan for the length ", DimsToString(length));
    }
    const bool is_inverse = type_ == FftType::kIfft || type_ == FftType::kIrfft;
    return is_inverse ? CompileScaling(LaneTypeOf(input.type()), Product(length))
                      : absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    ParallelFor(arguments.workers, groups_, 4 * output_bytes_, [&](int64_t begin, int64_t end) {
      for (int64_t group = begin; group < end; ++group) {
        auto* from = const_cast<std::byte*>(arguments.operands[0]) + group * input_bytes_;
        std::byte* to = arguments.results[0] + group * output_bytes_;
        if (scratch_bytes() > 0) {
          std::byte* copy = arguments.scratch + group * input_bytes_;
          std::copy_n(std::exchange(from, copy), input_bytes_, copy);
        }
        Transform(from, to);
        if (scale_) scale_->Run({&to, &to, nullptr, nullptr});
      }
    });
  }

 private:
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  using Plan = typename Api::Plan;

  static Dims LastDims(const Shape& shape, size_t count) {
    return Dims(shape.dims().end() - count, shape.dims().end());
  }

  // An estimated plan is the same on every rank, and only looks at the addresses of the arrays.
  Plan MakePlan(const std::vector<fftw_iodim64>& axes, const fftw_iodim64& batch, unsigned flags) {
    alignas(64) static Complex from[1], to[1];
    const int rank = static_cast<int>(axes.size());
    const std::lock_guard lock(planner_mutex);
    if (scratch_bytes() == 0) flags |= FFTW_PRESERVE_INPUT;
    if (type_ == FftType::kRfft)
      return Api::kPlanForward(rank, axes.data(), 1, &batch, from[0], to, flags);
    if (type_ == FftType::kIrfft)
      return Api::kPlanBackward(rank, axes.data(), 1, &batch, from, to[0], flags);
    const int sign = type_ == FftType::kFft ? FFTW_FORWARD : FFTW_BACKWARD;
    return Api::kPlanComplex(rank, axes.data(), 1, &batch, from, to, sign, flags);
  }

  absl::Status CompileScaling(ElementType type, int64_t points) {
    Graph graph({output_bytes_ / ByteWidth(type)});
    const Access access = {.strides = {ByteWidth(type)}};
    graph.AddStore((LoadElement(graph, type, access).real * (1.0 / points)).node, access);
    XL_ASSIGN_OR_RETURN(scale_, Program::Compile(graph));
    return absl::OkStatus();
  }

  void Transform(std::byte* from, std::byte* to) const {
    const uintptr_t addresses = reinterpret_cast<uintptr_t>(from) | reinterpret_cast<uintptr_t>(to);
    const Plan plan = plans_[addresses % kAlignment == 0 ? 0 : 1];
    if (type_ == FftType::kRfft) {
      Api::kRunForward(plan, reinterpret_cast<Real*>(from), reinterpret_cast<Complex*>(to));
    } else if (type_ == FftType::kIrfft) {
      Api::kRunBackward(plan, reinterpret_cast<Complex*>(from), reinterpret_cast<Real*>(to));
    } else {
      Api::kRunComplex(plan, reinterpret_cast<Complex*>(from), reinterpret_cast<Complex*>(to));
    }
  }

  FftType type_ = FftType::kFft;
  Plan plans_[2] = {};  // For aligned arrays, and for any.
  int64_t groups_ = 0, input_bytes_ = 0, output_bytes_ = 0;
  std::optional<Program> scale_;
};

}  // namespace

KernelOr CompileFft(const HloInstruction& fft) {
  if (LaneTypeOf(fft.shape().type()) == ElementType::kF32)
    return MakeKernel<FftKernel<SingleFftw>>(fft);
  return MakeKernel<FftKernel<DoubleFftw>>(fft);
}

}  // namespace xla_like
