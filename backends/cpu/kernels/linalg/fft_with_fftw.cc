// Fourier transforms through FFTW. This is the only file that uses that library, which is GPL.

#include <fftw3.h>
#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "xla_like/backends/common/elemental/element.h"
#include "xla_like/backends/cpu/kernels/linalg/fft_library.h"
#include "xla_like/backends/cpu/kernels/tile/program.h"

namespace xla_like::kernels {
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

// FFTW aborts when it runs out of memory, and its plans for a large prime factor hold tables of
// several times that length.
absl::Status CheckTablesFit(int64_t length, int64_t element_bytes) {
  constexpr int64_t kTables = 16, kAlwaysFits = 1 << 16;
  int64_t prime = length;
  for (int64_t factor = 2; factor * factor <= prime;) {
    prime % factor == 0 ? prime /= factor : ++factor;
  }
  if (prime <= kAlwaysFits) return absl::OkStatus();
  const int64_t bytes = kTables * prime * element_bytes;
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room != MAP_FAILED && munmap(room, bytes) == 0) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("out of memory: the tables for the length ",
                                                   length, " may need ", bytes, " bytes"));
}

// Transforms each row of a matrix.
template <typename Api>
class RowTransform {
 public:
  RowTransform() = default;
  RowTransform(const RowTransform&) = delete;
  RowTransform& operator=(const RowTransform&) = delete;
  ~RowTransform() {
    const std::lock_guard lock(planner_mutex);
    for (const Plan plan : plans_) {
      if (plan != nullptr) Api::kDestroy(plan);
    }
  }

  absl::Status Compile(FftType type, int64_t length, int64_t rows, double scale) {
    XL_RETURN_IF_ERROR(CheckTablesFit(length, sizeof(Complex)));
    type_ = type;
    int64_t group = std::clamp<int64_t>(kGroupElements / length, 1, rows);
    while (rows % group != 0) --group;
    groups_ = rows / group;
    const int64_t half = length / 2 + 1;
    const fftw_iodim64 axis = {length, 1, 1};
    const fftw_iodim64 batch = {group, type == FftType::kIrfft ? half : length,
                                type == FftType::kRfft ? half : length};
    input_bytes_ = group * batch.is * (type == FftType::kRfft ? sizeof(Real) : sizeof(Complex));
    output_bytes_ = group * batch.os * (type == FftType::kIrfft ? sizeof(Real) : sizeof(Complex));
    plans_[0] = MakePlan(axis, batch, 0);
    plans_[1] = MakePlan(axis, batch, FFTW_UNALIGNED);
    if (plans_[0] == nullptr || plans_[1] == nullptr)
      return Unimplemented("FFTW has no plan for the length ", length);
    return scale == 1 ? absl::OkStatus() : CompileScaling(scale);
  }

  void Run(const std::byte* input, std::byte* output, Workers* workers) const {
    ParallelFor(workers, groups_, 4 * output_bytes_, [&](int64_t begin, int64_t end) {
      for (int64_t group = begin; group < end; ++group) {
        std::byte* to = output + group * output_bytes_;
        Transform(const_cast<std::byte*>(input) + group * input_bytes_, to);
        if (scale_) scale_->Run({&to, &to, nullptr, nullptr});
      }
    });
  }

 private:
  using Real = typename Api::Real;
  using Complex = typename Api::Complex;
  using Plan = typename Api::Plan;

  // An estimated plan is the same on every rank, and only looks at the addresses of the arrays.
  Plan MakePlan(const fftw_iodim64& axis, const fftw_iodim64& batch, unsigned flags) {
    alignas(64) static Complex from[1], to[1];
    flags |= FFTW_ESTIMATE | FFTW_PRESERVE_INPUT;
    const std::lock_guard lock(planner_mutex);
    if (type_ == FftType::kRfft) return Api::kPlanForward(1, &axis, 1, &batch, from[0], to, flags);
    if (type_ == FftType::kIrfft)
      return Api::kPlanBackward(1, &axis, 1, &batch, from, to[0], flags);
    const int sign = type_ == FftType::kFft ? FFTW_FORWARD : FFTW_BACKWARD;
    return Api::kPlanComplex(1, &axis, 1, &batch, from, to, sign, flags);
  }

  absl::Status CompileScaling(double scale) {
    const ElementType type = std::is_same_v<Real, float> ? ElementType::kF32 : ElementType::kF64;
    Graph graph({output_bytes_ / ByteWidth(type)});
    const Access access = {.strides = {ByteWidth(type)}};
    graph.AddStore((LoadElement(graph, type, access).real * scale).node, access);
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

// FFTW's estimated plans for several dimensions stride through memory, which is many times slower
// than transforming rows and turning the array in between. A turn moves the last dimension before
// the other transformed ones. The real transform is the first pass, or for the inverse the last.
template <typename Api>
class FftKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& fft) {
    const FftType type = fft.fft().type;
    const Dims& length = fft.fft().length;
    const auto rank = static_cast<int64_t>(length.size());
    turns_first_ = type == FftType::kIrfft;
    const Shape& spectrum = turns_first_ ? fft.operand(0)->shape() : fft.shape();
    const int64_t block = Product(DimSpan(spectrum.dims()).last(rank));
    const int64_t width = ByteWidth(spectrum.type());
    const bool is_inverse = type == FftType::kIfft || type == FftType::kIrfft;
    const auto last_after = [&](int64_t turns) {
      return spectrum.dim(spectrum.rank() - 1 - turns % rank);
    };

    for (int64_t pass = 0; pass < rank; ++pass) {
      const int64_t turns = (pass + (turns_first_ ? 1 : 0)) % rank;
      const FftType complex_type = is_inverse ? FftType::kIfft : FftType::kFft;
      XL_RETURN_IF_ERROR(
          passes_.emplace_back().Compile(turns == 0 ? type : complex_type, length[rank - 1 - turns],
                                         spectrum.element_count() / last_after(turns),
                                         is_inverse && pass == 0 ? 1.0 / Product(length) : 1));
      if (rank == 1) return absl::OkStatus();
      const Dims dims = {spectrum.element_count() / block, last_after(pass),
                         block / last_after(pass)};
      turns_.emplace_back(width, dims, Dims{block * width, width, dims[1] * width},
                          ByteStrides(dims, width));
    }
    ReserveScratch(spectrum.byte_size());
    if (turns_first_) spare_ = ReserveScratch(spectrum.byte_size());
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    const std::byte* from = arguments.operands[0];
    if (turns_.empty()) return passes_[0].Run(from, arguments.results[0], arguments.workers);
    for (size_t pass = 0; pass < turns_.size(); ++pass) {
      const bool to_spare = turns_first_ && pass + 1 < turns_.size();
      std::byte* to = to_spare ? arguments.scratch + spare_ : arguments.results[0];
      if (turns_first_) {
        turns_[pass].Run(from, arguments.scratch, arguments.workers);
        passes_[pass].Run(arguments.scratch, to, arguments.workers);
      } else {
        passes_[pass].Run(from, arguments.scratch, arguments.workers);
        turns_[pass].Run(arguments.scratch, to, arguments.workers);
      }
      from = to;
    }
  }

 private:
  std::deque<RowTransform<Api>> passes_;
  std::vector<StridedCopy> turns_;
  bool turns_first_ = false;
  int64_t spare_ = 0;
};

KernelOr CompileWithFftw(const HloInstruction& fft) {
  if (LaneTypeOf(fft.shape().type()) == ElementType::kF32)
    return MakeKernel<FftKernel<SingleFftw>>(fft);
  return MakeKernel<FftKernel<DoubleFftw>>(fft);
}

[[maybe_unused]] const bool kRegistered = (RegisterFftLibrary(CompileWithFftw), true);

}  // namespace
}  // namespace xla_like::kernels
