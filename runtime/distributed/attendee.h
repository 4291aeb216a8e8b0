// The coordinator's end of one call, from a task or an observer.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_ATTENDEE_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_ATTENDEE_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "xla_like/runtime/distributed/wire.h"

namespace xla_like::coordination {

class Attendee {
 public:
  static constexpr int kNoTask = -1;

  // Nothing follows a dismissal.
  void Send(Response response) {
    if (dismissed) return;
    dismissed = response.kind() >= Response::DISMISSAL;
    Transmit(std::move(response));
  }

  void Tell(Response::Kind kind, const absl::Status& status = {}, const std::string& value = "",
            uint64_t id = 0) {
    Response response;
    response.set_kind(kind);
    response.set_id(id);
    Encode(status, response.mutable_status());
    response.set_value(value);
    Send(std::move(response));
  }

  int task = kNoTask;
  bool admitted = false;
  bool dismissed = false;
  bool outlives_failures = false;
  int silent_beats = 0;

 protected:
  ~Attendee() = default;
  virtual void Transmit(Response response) = 0;
};

// A request that has yet to be answered.
struct Waiter {
  void Answer(const absl::Status& status, const std::string& value = "") const {
    attendee->Tell(Response::ANSWER, status, value, id);
  }
  bool operator==(const Waiter&) const = default;

  Attendee* attendee;
  uint64_t id;
};

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_ATTENDEE_H_
