// The requests that tasks send to the coordinator, without gRPC to carry them.

#include <array>
#include <memory>

#include "tests/fuzz/wire/parsers.h"
#include "xla_like/runtime/distributed/job_state.h"

namespace xla_like::fuzz {
namespace {

using coordination::Request;
using coordination::Response;

constexpr int kTasks = 3, kCallers = 5;

enum Event : uint8_t { kRequest, kHangUp, kHeartbeats, kEvents };

class Caller final : public coordination::Attendee {
  void Transmit(Response response) override { response.SerializeAsString(); }
};

// A caller, an event and a request, over and over.
bool Run(absl::string_view input) {
  const JobOptions job = {.num_tasks = kTasks, .num_ranks = 2 * kTasks, .token = ""};
  std::array<std::unique_ptr<Caller>, kCallers> callers;
  coordination::JobState state(job);
  for (Script script(input); !script.done();) {
    std::unique_ptr<Caller>& caller = callers[script.Byte() % kCallers];
    const int event = script.Byte() % kEvents;
    Request request;
    const bool parses = request.ParseFromString(std::string(script.Piece()));
    if (caller == nullptr) caller = std::make_unique<Caller>();
    if (event == kHeartbeats) {
      for (int i = 0; i < kSilentBeats / 3; ++i) state.Beat();
    } else if (event == kHangUp || !parses) {
      state.Disconnect(*std::exchange(caller, nullptr));
    } else {
      state.Handle(*caller, request);
    }
  }
  state.DescribeRemaining();
  return state.failure().ok();
}

std::string Says(int caller, void (*fill)(Request&, int), Event event = kRequest) {
  Request request;
  request.set_id(1);
  fill(request, caller);
  return std::string{static_cast<char>(caller), static_cast<char>(event)} +
         Script::Piece(request.SerializeAsString());
}

void Join(Request& request, int task) {
  request.mutable_join()->set_task_id(task);
  request.mutable_join()->set_num_tasks(kTasks);
  request.mutable_join()->set_num_ranks(2 * kTasks);
  request.mutable_join()->set_observer(task == kTasks);
}

Strings Seeds() {
  constexpr void (*kRequests[])(Request&, int) = {
      [](Request& r, int) { r.mutable_expect()->add_ranks(2); },
      [](Request& r, int) { r.set_get("k"); },
      [](Request& r, int) { r.set_get("k"), r.set_withdraw(true); },
      [](Request& r, int) { r.mutable_set()->set_key("k"); },
      [](Request& r, int) { r.set_barrier("b"); },
      [](Request& r, int) { r.set_barrier("b"), r.set_withdraw(true); },
      [](Request& r, int) { r.mutable_report_error()->set_code(0); },
      [](Request& r, int) { r.set_heard_failure(true); },
      [](Request& r, int) { r.set_outlive_failures(true); },
      [](Request& r, int) { r.set_list_tasks(true); },
      [](Request& r, int) { r.set_leave(true); }};
  Strings seeds(kTasks + 1);
  for (int seed = 0; seed <= kTasks; ++seed) {
    for (int task = 0; task <= kTasks; ++task) seeds[seed] += Says(task, Join);
    seeds[seed] += Says(0, Join, kHeartbeats);
    int count = 0;
    for (const auto fill : kRequests) {
      seeds[seed] += Says(count++ * seed / 2 % (kTasks + 1), fill) + Says(seed, fill);
    }
  }
  return seeds;
}

}  // namespace

WireParser CoordinatorRequests() { return {Run, Seeds}; }

}  // namespace xla_like::fuzz
