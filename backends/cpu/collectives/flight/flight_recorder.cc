#include "xla_like/backends/cpu/collectives/flight/flight_recorder.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "xla_like/backends/cpu/collectives/flight/known_threads.h"
#include "xla_like/backends/cpu/collectives/flight/report.h"
#include "xla_like/backends/cpu/collectives/flight/watchdog.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

std::string InquiryKey(int number) { return absl::StrCat("flight/", number); }
std::string AnswerKey(int number, int task) { return absl::StrCat("flight/", number, "/", task); }

bool IsInTrouble(const flight::Log& log) {
  return flight::IsLost(log) || std::ranges::any_of(log.entries, [](const flight::Entry& entry) {
           return entry.state != flight::Entry::State::kDone;
         });
}

}  // namespace

absl::StatusOr<FlightRecorder> FlightRecorder::Of(const std::shared_ptr<KeyValueStore>& store) {
  XL_ASSIGN_OR_RETURN(std::shared_ptr<flight::Watchdog> watchdog, flight::Watchdog::Of(store));
  watchdog->KeepLogs();
  return FlightRecorder(std::move(watchdog));
}

void FlightRecorder::ExpectNoNewIssuers() { flight::ExpectNoNewIssuers(); }

std::string FlightRecorder::ReportOfTrouble() const {
  const std::vector<flight::Log> logs = watchdog_->CollectLogs(/*peers=*/true);
  return std::ranges::any_of(logs, IsInTrouble) ? flight::Report(logs) : "";
}

void FlightRecorder::AnswerInquiries(KeyValueStore& store, int task) const {
  flight::RegisterThisThread(flight::ThreadRole::kLibrary);
  for (int number = 0; store.Get(InquiryKey(number), absl::InfiniteDuration()).ok(); ++number) {
    // What two tasks have heard makes up for the tasks that cannot answer.
    const std::string logs = flight::Encode(watchdog_->CollectLogs(/*peers=*/task < 2));
    if (!store.Set(AnswerKey(number, task), logs).ok()) return;
  }
}

absl::StatusOr<FlightRecorder::Answers> FlightRecorder::Inquire(KeyValueStore& store,
                                                                const std::vector<int>& tasks,
                                                                absl::Duration timeout) {
  int number = 0;
  absl::Status asked;
  while (absl::IsAlreadyExists(asked = store.Set(InquiryKey(number), ""))) ++number;
  XL_RETURN_IF_ERROR(asked);
  const absl::Time deadline = absl::Now() + timeout;
  Answers answers;
  std::vector<flight::Log> all;
  for (int task : tasks) {
    const absl::StatusOr<std::string> bytes =
        store.Get(AnswerKey(number, task), std::max(deadline - absl::Now(), absl::ZeroDuration()));
    if (!bytes.ok()) {
      answers.silent_tasks.push_back(task);
      continue;
    }
    const std::optional<std::vector<flight::Log>> logs = flight::DecodeLogs(*bytes);
    if (!logs.has_value()) return InvalidArgument("the job runs another version of xla_like");
    all.insert(all.end(), logs->begin(), logs->end());
  }
  // Each rank that answered has a log at first hand, which prevails.
  for (flight::Log& log : all) {
    if (!log.first_hand && log.presence == Liveness::kAlive) log.presence = Liveness::kSilent;
  }
  answers.report = flight::Report(all);
  return answers;
}

}  // namespace xla_like
