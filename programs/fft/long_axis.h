// The transform along one axis that is split over all ranks: four-step, and Bluestein on top of it.

#ifndef XLA_LIKE_PROGRAMS_FFT_LONG_AXIS_H_
#define XLA_LIKE_PROGRAMS_FFT_LONG_AXIS_H_

#include "xla_like/programs/fft/plan.h"
#include "xla_like/programs/labelled_array.h"

namespace xla_like::programs {

// Axes are labelled by their natural numbers. This is the second dimension of a folded one.
inline Label FoldLabel(const FftPlan& plan) { return plan.geometry.rank(); }

// Takes the plan's split axis from the input's layout to the output's, and applies the norm.
void TransformLongAxis(HloBuilder& builder, const FftPlan& plan, LabelledArray& x);

}  // namespace xla_like::programs

#endif  // XLA_LIKE_PROGRAMS_FFT_LONG_AXIS_H_
