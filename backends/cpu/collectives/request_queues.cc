#include "xla_like/backends/cpu/collectives/request_queues.h"

#include <algorithm>
#include <utility>

namespace xla_like {
namespace {

template <typename T>
inline void MoveInto(ApartVector<T>& storage, std::span<const T>& values) {
  if (values.empty()) return;
  storage.assign(values.begin(), values.end());
  values = storage;
}

}  // namespace

void Request::Assign(const Operation& operation) {
  operation_ = operation;
  if (operation.kind < OperationKind::kAllToAll) return;
  MoveInto(targets_, operation_.targets);
  MoveInto(sends_, operation_.sends);
  MoveInto(recvs_, operation_.recvs);
  MoveInto(input_offsets_, operation_.ragged.input_offsets);
  MoveInto(send_sizes_, operation_.ragged.send_sizes);
  MoveInto(output_offsets_, operation_.ragged.output_offsets);
  MoveInto(recv_sizes_, operation_.ragged.recv_sizes);
}

Request& RequestQueues::Push(int lane, const Operation& operation, const Operation& signed_as,
                             int num_ranks, const Label& label) {
  Request* request =
      spare_ != nullptr ? std::exchange(spare_, spare_->next) : &storage_.emplace_back();
  Lane& queue = lanes_[lane];
  request->Assign(operation);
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
  if (request->operation_.reduction.function() != nullptr) request->operation_.reduction = {};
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
