// One future for several pieces of work, which whoever waits for it still advances.

#ifndef XLA_LIKE_RUNTIME_JOINT_FUTURE_H_
#define XLA_LIKE_RUNTIME_JOINT_FUTURE_H_

#include <functional>

#include "xla_like/core/future.h"

namespace xla_like::runtime {

// `start` begins one piece, and has `report` called once before that piece's future resolves. The
// result resolves after all the reports, with the first error among them.
Future StartJointly(int count,
                    const std::function<Future(int index, Future::Callback report)>& start);

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_JOINT_FUTURE_H_
