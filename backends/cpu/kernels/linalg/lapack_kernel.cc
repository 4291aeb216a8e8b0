#include "xla_like/backends/cpu/kernels/linalg/lapack_kernel.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "xla_like/backends/cpu/kernels/copy/strided_copy.h"
#include "xla_like/hlo/literal.h"

namespace xla_like::kernels {
namespace {

constexpr int64_t kMaxLength = std::numeric_limits<int>::max();

absl::StatusOr<void*> LoadOpenBlas() {
  void* library = dlopen("libopenblas.so.0", RTLD_NOW);
  void* set_threads = library ? dlsym(library, "openblas_set_num_threads") : nullptr;
  if (set_threads == nullptr) {
    return absl::NotFoundError(absl::StrCat("needs OpenBLAS (Debian's libopenblas0): ", dlerror()));
  }
  // Its own threads would compete with the other ranks, and change the bits of results.
  reinterpret_cast<void (*)(int)>(set_threads)(1);
  return library;
}

class LapackKernel : public KernelWithScratch {
 public:
  absl::Status Compile(const HloInstruction& instruction, const LapackPlan& plan) {
    plan_ = plan;
    Shape matrix;
    for (const HloInstruction* operand : instruction.operands()) {
      if (operand->shape().rank() > matrix.rank()) matrix = operand->shape();
    }
    batch_rank_ = matrix.rank() - 2;
    batch_ = Product(DimSpan(matrix.dims()).first(batch_rank_));
    is_empty_ = matrix.element_count() == 0;
    for (const Shape& result : instruction.shape().Leaves()) {
      results_.push_back(Stage(result));
      if (results_.back().bytes / ByteWidth(result.type()) > kMaxLength) return TooLarge();
    }
    for (int i = 0; i < instruction.operand_count(); ++i) {
      if (plan.places[i] == LapackPlan::kOtherOperand)
        other_ = Stage(instruction.operand(i)->shape());
    }
    if (plan.real_work_length > kMaxLength) return TooLarge();
    real_work_ = ReserveScratch(plan.real_work_length * sizeof(double));
    integer_work_ = ReserveScratch(plan.integer_work_length * sizeof(int));
    if (plan.needs_work && !is_empty_) {
      const double length = AskWorkLength(matrix.type());
      if (length < 1 || length > kMaxLength) return TooLarge();
      work_length_ = static_cast<int>(length);
    }
    work_ = ReserveScratch(work_length_ * ByteWidth(matrix.type()));
    return absl::OkStatus();
  }

  void Run(const KernelArguments& arguments) const override {
    std::byte* const scratch = arguments.scratch;
    LapackArrays arrays = {{},           scratch + other_.offset, scratch + work_,
                           work_length_, scratch + real_work_,    scratch + integer_work_};
    for (size_t r = 0; r < results_.size(); ++r) arrays.results[r] = scratch + results_[r].offset;
    for (int64_t i = 0; i < batch_; ++i) {
      // Depending on its options, a routine leaves some results alone.
      for (size_t r = 1; r < results_.size(); ++r) {
        std::memset(arrays.results[r], 0, results_[r].bytes);
      }
      for (size_t operand = 0; operand < plan_.places.size(); ++operand) {
        const int place = plan_.places[operand];
        (place == LapackPlan::kOtherOperand ? other_ : results_[place])
            .CopyIn(arguments.operands[operand], i, scratch);
      }
      if (!is_empty_) plan_.solve(arrays);
      for (size_t r = 0; r < results_.size(); ++r) {
        results_[r].CopyOut(scratch, arguments.results[r], i);
      }
    }
  }

 private:
  // One problem's part of an array, and its column-major place in the scratch memory.
  struct Staged {
    void CopyIn(const std::byte* array, int64_t index, std::byte* scratch) const {
      if (bytes > 0) in.Run(array + index * bytes, scratch + offset);
    }
    void CopyOut(const std::byte* scratch, std::byte* array, int64_t index) const {
      if (bytes > 0) out.Run(scratch + offset, array + index * bytes);
    }

    int64_t bytes = 0;
    int64_t offset = 0;
    StridedCopy in;
    StridedCopy out;
  };

  static absl::Status TooLarge() {
    return Unimplemented("the problem is too large for LAPACK's 32-bit sizes");
  }

  Staged Stage(const Shape& shape) {
    const DimSpan own = DimSpan(shape.dims()).subspan(batch_rank_);
    const Dims dims = {own.size() == 2 ? own[0] : 1, own.empty() ? 1 : own.back()};
    const int64_t width = ByteWidth(shape.type());
    const Dims by_rows = ByteStrides(dims, width);
    const Dims by_columns = {width, width * dims[0]};
    const int64_t bytes = Product(dims) * width;
    return {bytes, ReserveScratch(bytes), StridedCopy(width, dims, by_rows, by_columns),
            StridedCopy(width, dims, by_columns, by_rows)};
  }

  // The routine answers in the first element of `work`, and touches no matrix.
  double AskWorkLength(ElementType type) const {
    Literal answer(Shape::Scalar(type));
    alignas(16) std::byte unused[16] = {};
    LapackArrays arrays = {{}, unused, answer.mutable_bytes().data(), -1, unused, unused};
    arrays.results.fill(unused);
    plan_.solve(arrays);
    // As an f32, a large length may have been rounded down.
    return answer.GetDouble(0) * (1 + 0x1p-22);
  }

  LapackPlan plan_;
  int batch_rank_ = 0;
  int64_t batch_ = 0;
  bool is_empty_ = false;
  std::vector<Staged> results_;
  Staged other_;
  int work_length_ = 0;
  int64_t work_ = 0;
  int64_t real_work_ = 0;
  int64_t integer_work_ = 0;
};

}  // namespace

absl::StatusOr<LapackRoutine> LapackRoutine::Find(absl::string_view name, ElementType type) {
  using enum ElementType;
  constexpr std::array kTypes = {kF32, kF64, kC64, kC128};
  const size_t position = std::ranges::find(kTypes, type) - kTypes.begin();
  if (position == kTypes.size()) {
    return Unimplemented("expected f32, f64, c64 or c128, found ", ElementTypeName(type));
  }
  static const absl::StatusOr<void*> library = LoadOpenBlas();
  XL_RETURN_IF_ERROR(library.status());
  const std::string symbol = "sdcz"[position] + absl::StrCat(name, "_");
  void* address = dlsym(*library, symbol.c_str());
  if (address == nullptr) return absl::NotFoundError("OpenBLAS has no routine " + symbol);
  return LapackRoutine(address);
}

KernelOr MakeLapackKernel(const HloInstruction& instruction, const LapackPlan& plan) {
  return MakeKernel<LapackKernel>(instruction, plan);
}

}  // namespace xla_like::kernels
