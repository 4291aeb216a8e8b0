// cholesky and triangular-solve.

#include <cmath>

#include "xla_like/backends/cpu/kernels/linalg/lapack_kernel.h"
#include "xla_like/backends/cpu/kernels/linalg/linalg.h"
#include "xla_like/hlo/literal.h"

namespace xla_like::kernels {

// As in XLA, the other triangle is zeroed, and a matrix that is not positive definite gives NaN.
KernelOr CompileCholesky(const HloInstruction& cholesky) {
  const ElementType type = cholesky.shape().type();
  XL_ASSIGN_OR_RETURN(const LapackRoutine potrf, LapackRoutine::Find("potrf", type));
  XL_ASSIGN_OR_RETURN(const LapackRoutine laset, LapackRoutine::Find("laset", type));
  const int n = cholesky.shape().dims().back();
  const bool lower = cholesky.triangular().lower;
  const Literal zero = Literal::Scalar(type, 0);
  const Literal nan = Literal::Scalar(type, NAN);
  const auto solve = [=](const LapackArrays& arrays) {
    std::byte* const a = arrays.results[0];
    int failed = 0;
    potrf(lower ? 'L' : 'U', n, a, n, &failed);
    if (failed != 0) return laset('A', n, n, nan.bytes().data(), nan.bytes().data(), a, n);
    // The strict triangle is the triangle, with its diagonal, of a matrix one smaller.
    laset(lower ? 'U' : 'L', n - 1, n - 1, zero.bytes().data(), zero.bytes().data(),
          a + (lower ? n : 1) * ByteWidth(type), n);
  };
  return MakeLapackKernel(cholesky, {.solve = solve});
}

KernelOr CompileTriangularSolve(const HloInstruction& solve) {
  const Shape& shape = solve.shape();
  XL_ASSIGN_OR_RETURN(const LapackRoutine trsm, LapackRoutine::Find("trsm", shape.type()));
  const int m = shape.dim(shape.rank() - 2);
  const int n = shape.dims().back();
  const Triangular options = solve.triangular();
  const Literal one = Literal::Scalar(shape.type(), 1);
  const auto run = [=](const LapackArrays& arrays) {
    trsm(options.left_side ? 'L' : 'R', options.lower ? 'L' : 'U',
         "NTC"[static_cast<int>(options.transpose_a)], options.unit_diagonal ? 'U' : 'N', m, n,
         one.bytes().data(), arrays.other_operand, options.left_side ? m : n, arrays.results[0], m);
  };
  return MakeLapackKernel(solve, {.places = {LapackPlan::kOtherOperand, 0}, .solve = run});
}

}  // namespace xla_like::kernels
