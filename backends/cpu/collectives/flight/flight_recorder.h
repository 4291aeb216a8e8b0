// Reports on a job from outside its communicators, also once they are gone.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_FLIGHT_RECORDER_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_FLIGHT_RECORDER_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/core/key_value_store.h"

namespace xla_like {

namespace flight {
class Watchdog;
}

// Operations are recorded with or without one. Thread-safe.
class FlightRecorder {
 public:
  // Covers this process's communicators whose backends have `store`. From then on, destroying one
  // that has failed takes up to 250 ms, in which it collects the peers' last operations.
  static absl::StatusOr<FlightRecorder> Of(const std::shared_ptr<KeyValueStore>& store);

  // Promises, for the whole process, that while all the threads that have issued a device's
  // operations are in Await, no other thread will issue one. Deadlocks are then found whatever the
  // other threads are doing.
  static void ExpectNoNewIssuers();

  // As Communicator::FlightReport, but empty if every rank is alive and has finished all that it
  // issued.
  std::string ReportOfTrouble() const;

  // Answers each Inquire with this process's records, until the store fails. `task` is its number
  // in the job. It needs a thread of its own.
  void AnswerInquiries(KeyValueStore& store, int task) const;

  struct Answers {
    std::string report;
    std::vector<int> silent_tasks;  // They did not answer in time.
  };
  static absl::StatusOr<Answers> Inquire(KeyValueStore& store, const std::vector<int>& tasks,
                                         absl::Duration timeout);

 private:
  explicit FlightRecorder(std::shared_ptr<flight::Watchdog> watchdog)
      : watchdog_(std::move(watchdog)) {}

  std::shared_ptr<flight::Watchdog> watchdog_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_FLIGHT_FLIGHT_RECORDER_H_
