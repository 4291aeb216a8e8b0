#include "xla_like/backends/cpu/collectives/request_queues.h"

#include <algorithm>
#include <utility>

namespace xla_like {

Request& RequestQueues::Push(int lane, const Operation& operation, const Operation& signed_as,
                             int num_ranks, const Label& label) {
  Request* request =
      spare_ != nullptr ? std::exchange(spare_, spare_->next) : &storage_.emplace_back();
  Lane& queue = lanes_[lane];
  request->operation_.Assign(operation);
  // Built in place: copying what was just written field by field would stall.
  new (&request->record.signature)
      Signature(Signature::Of(signed_as, num_ranks, queue.issued++, label));
  request->record.lane = lane;
  request->first_seen.reset();
  request->next = nullptr;
  if (queue.first == nullptr) {
    queue.first = request;
    busy_lanes_.push_back(lane);
  } else {
    queue.last->next = request;
  }
  queue.last = request;
  return *request;
}

void RequestQueues::Pop(int lane) {
  Lane& queue = lanes_[lane];
  Request* request = std::exchange(queue.first, queue.first->next);
  // Lets go of a custom reducer, and of whatever it holds.
  if (request->operation_->reduction.function() != nullptr) request->operation_->reduction = {};
  request->next = std::exchange(spare_, request);
  if (queue.first != nullptr) return;
  *std::find(busy_lanes_.begin(), busy_lanes_.end(), lane) = busy_lanes_.back();
  busy_lanes_.pop_back();
}

void RequestQueues::Observe(flight::Observation& observation) const {
  observation.issued.resize(lanes_.size());
  std::ranges::transform(lanes_, observation.issued.begin(), &Lane::issued);
  observation.finished.assign(finished_.begin(),
                              finished_.begin() + std::min(num_finished_, finished_.size()));
}

}  // namespace xla_like
