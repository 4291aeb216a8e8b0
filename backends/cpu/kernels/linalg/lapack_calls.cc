// The custom calls that JAX emits for LU, QR, eigh, SVD and tridiagonal systems on the CPU.

#include <algorithm>
#include <vector>

#include "xla_like/backends/cpu/kernels/linalg/lapack_kernel.h"
#include "xla_like/backends/cpu/kernels/linalg/linalg.h"
#include "xla_like/hlo/lapack_option.h"

namespace xla_like::kernels {
namespace {

using PlanOr = absl::StatusOr<LapackPlan>;

// A call on a batch of m by n matrices.
class LapackProblem {
 public:
  LapackProblem(const HloInstruction& call, const Shape& matrix, LapackRoutine routine)
      : call_(call),
        routine_(routine),
        matrix_(matrix),
        m_(matrix_.dim(matrix_.rank() - 2)),
        n_(matrix_.dims().back()),
        k_(std::min(m_, n_)) {}

  PlanOr Lu() const {
    XL_RETURN_IF_ERROR(Expect({matrix_}, {matrix_, Integers({k_}), Integers({})}));
    return LapackPlan{.solve = [getrf = routine_, m = m_, n = n_](const LapackArrays& a) {
      getrf(m, n, a.results[0], m, a.results[1], a.results[2]);
    }};
  }

  PlanOr Reflectors() const {
    XL_RETURN_IF_ERROR(Expect({matrix_}, {matrix_, Numbers({k_})}));
    return LapackPlan{
        .needs_work = true, .solve = [geqrf = routine_, m = m_, n = n_](const LapackArrays& a) {
          geqrf(m, n, a.results[0], m, a.results[1], a.work, a.work_length, /*info=*/0);
        }};
  }

  PlanOr ProductOfReflectors() const {
    const Dims& factors = call_.operands().back()->shape().dims();
    const int count = std::min<int64_t>(factors.empty() ? 0 : factors.back(), k_);
    XL_RETURN_IF_ERROR(Expect({Numbers({m_, k_}), Numbers({count})}, {matrix_}));
    return LapackPlan{.places = {0, LapackPlan::kOtherOperand},
                      .needs_work = true,
                      .solve = [orgqr = routine_, m = m_, n = n_, count](const LapackArrays& a) {
                        orgqr(m, n, count, a.results[0], m, a.other_operand, a.work, a.work_length,
                              /*info=*/0);
                      }};
  }

  PlanOr Eigenvalues() const {
    XL_RETURN_IF_ERROR(Expect({Numbers({n_, n_})}, {matrix_, Reals({n_}), Integers({})}));
    XL_ASSIGN_OR_RETURN(const char mode, LapackOption(call_, "mode", "VN"));
    XL_ASSIGN_OR_RETURN(const char triangle, LapackOption(call_, "uplo", "LU"));
    const bool complex = IsComplex(matrix_.type());
    const int64_t reals = complex ? 1 + 5 * int64_t{n_} + 2 * int64_t{n_} * n_ : 0;
    const int64_t integers = 3 + 5 * int64_t{n_};
    const auto solve = [=, evd = routine_, n = n_](const LapackArrays& a) {
      if (complex) {
        evd(mode, triangle, n, a.results[0], n, a.results[1], a.work, a.work_length, a.real_work,
            static_cast<int>(reals), a.integer_work, static_cast<int>(integers), a.results[2]);
      } else {
        evd(mode, triangle, n, a.results[0], n, a.results[1], a.work, a.work_length, a.integer_work,
            static_cast<int>(integers), a.results[2]);
      }
    };
    return LapackPlan{{0}, true, reals, integers, solve};
  }

  PlanOr SingularValues() const {
    XL_ASSIGN_OR_RETURN(const char mode, LapackOption(call_, "mode", "ASN"));
    // Without vectors, the results that would hold them have either size.
    const bool thin = mode == 'S' || (mode == 'N' && call_.shape() == SvdShape(k_, k_));
    XL_RETURN_IF_ERROR(Expect({matrix_}, SvdShape(thin ? k_ : m_, thin ? k_ : n_).Leaves()));
    const bool complex = IsComplex(matrix_.type());
    const int64_t k = k_;
    const int64_t reals = complex ? k * std::max(5 * k + 7, 2 * (int64_t{m_} + n_) + 1) : 0;
    const auto solve = [=, gesdd = routine_, m = m_, n = n_,
                        vt_rows = thin ? k_ : n_](const LapackArrays& a) {
      const auto& [matrix, values, u, vt, info] = a.results;
      if (complex) {
        gesdd(mode, m, n, matrix, m, values, u, m, vt, vt_rows, a.work, a.work_length, a.real_work,
              a.integer_work, info);
      } else {
        gesdd(mode, m, n, matrix, m, values, u, m, vt, vt_rows, a.work, a.work_length,
              a.integer_work, info);
      }
    };
    return LapackPlan{{0}, true, reals, 8 * k, solve};
  }

  PlanOr Tridiagonal() const {
    const Shape band = Numbers({m_});
    XL_RETURN_IF_ERROR(
        Expect({band, band, band, matrix_}, {band, band, band, matrix_, Integers({})}));
    const auto solve = [gtsv = routine_, m = m_, n = n_,
                        width = ByteWidth(matrix_.type())](const LapackArrays& a) {
      const auto& [below, diagonal, above, right_sides, info] = a.results;
      // JAX pads the lower band at its start.
      gtsv(m, n, below + width, diagonal, above, right_sides, m, info);
    };
    return LapackPlan{.places = {0, 1, 2, 3}, .solve = solve};
  }

 private:
  Shape Batched(ElementType type, DimSpan own) const {
    Dims dims(matrix_.dims().begin(), matrix_.dims().end() - 2);
    dims.insert(dims.end(), own.begin(), own.end());
    return {type, dims};
  }
  Shape Numbers(DimSpan own) const { return Batched(matrix_.type(), own); }
  Shape Integers(DimSpan own) const { return Batched(ElementType::kS32, own); }
  Shape Reals(DimSpan own) const {
    const bool single = matrix_.type() == ElementType::kF32 || matrix_.type() == ElementType::kC64;
    return Batched(single ? ElementType::kF32 : ElementType::kF64, own);
  }

  Shape SvdShape(int u_columns, int vt_rows) const {
    return Shape::Tuple(
        {matrix_, Reals({k_}), Numbers({m_, u_columns}), Numbers({vt_rows, n_}), Integers({})});
  }

  // The verifier knows nothing of a custom call's shapes.
  absl::Status Expect(std::vector<Shape> operands, std::vector<Shape> results) const {
    std::vector<Shape> given;
    for (const HloInstruction* operand : call_.operands()) given.push_back(operand->shape());
    if (given == operands && call_.shape().Leaves() == results) return absl::OkStatus();
    return InvalidArgument("expected ", Shape::Tuple(std::move(operands)).ToString(), " -> ",
                           Shape::Tuple(std::move(results)).ToString(), ", found ",
                           Shape::Tuple(given).ToString(), " -> ", call_.shape().ToString());
  }

  const HloInstruction& call_;
  LapackRoutine routine_;
  const Shape& matrix_;
  int m_, n_, k_;
};

struct Target {
  absl::string_view routine;
  PlanOr (LapackProblem::*plan)() const;
  int matrix_operand = 0;
};

constexpr Target kTargets[] = {
    {"getrf", &LapackProblem::Lu},
    {"geqrf", &LapackProblem::Reflectors},
    {"orgqr", &LapackProblem::ProductOfReflectors},
    {"ungqr", &LapackProblem::ProductOfReflectors},
    {"syevd", &LapackProblem::Eigenvalues},
    {"heevd", &LapackProblem::Eigenvalues},
    {"gesdd", &LapackProblem::SingularValues},
    {"gtsv", &LapackProblem::Tridiagonal, 3},
};

}  // namespace

KernelOr CompileLapackCall(const HloInstruction& call) {
  const auto* target = std::ranges::find_if(
      kTargets, [&](const Target& target) { return IsLapackCall(call, target.routine); });
  if (target == std::end(kTargets)) {
    std::string routines = "potrf, trsm";  // The passes expand these.
    for (const Target& known : kTargets) absl::StrAppend(&routines, ", ", known.routine);
    return Unimplemented("the custom call \"", call.custom_call().target,
                         "\" is not supported; the built-in targets are TopK, cpu_lgamma_ffi, "
                         "cpu_digamma_ffi and lapack_?NAME_ffi for ",
                         routines);
  }
  const int index = target->matrix_operand;
  if (call.operand_count() <= index || call.operand(index)->shape().rank() < 2) {
    return InvalidArgument("expected a matrix as operand ", index);
  }
  const Shape& matrix = call.operand(index)->shape();
  XL_ASSIGN_OR_RETURN(const LapackRoutine routine,
                      LapackRoutine::Find(target->routine, matrix.type()));
  XL_ASSIGN_OR_RETURN(const LapackPlan plan,
                      (LapackProblem(call, matrix, routine).*target->plan)());
  return MakeLapackKernel(call, plan);
}

}  // namespace xla_like::kernels
