// The transform along one axis that is split over all ranks: four-step, and Bluestein on top of it.

#ifndef XLA_LIKE_PROGRAMS_FFT_LONG_AXIS_H_
#define XLA_LIKE_PROGRAMS_FFT_LONG_AXIS_H_

#include "xla_like/hlo/labelled/labelled_array.h"
#include "xla_like/programs/fft/plan.h"

namespace xla_like::programs {

// Axes are labelled by their natural numbers. This is the second dimension of a folded one.
inline labelled::Label FoldLabel(const FftPlan& plan) { return plan.geometry.rank(); }

// Takes the plan's split axis from the input's layout to the output's, and applies the norm.
void TransformLongAxis(const FftPlan& plan, labelled::LabelledArray& x);

}  // namespace xla_like::programs

#endif  // XLA_LIKE_PROGRAMS_FFT_LONG_AXIS_H_
