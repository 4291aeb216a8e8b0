#include "xla_like/testing/internal/fault_injector.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "xla_like/core/status.h"
#include "xla_like/testing/internal/held_operation.h"

namespace xla_like::test::internal {
namespace {

// Work must also finish with nobody waiting for it.
constexpr absl::Duration kLongestHold = absl::Milliseconds(20);

// Empty for a collective.
std::string LaneOf(const Operation& operation) {
  if (!IsPointToPoint(operation.kind)) return "";
  return absl::StrCat(operation.kind == OperationKind::kSend ? " to" : " from", " rank ",
                      operation.peer);
}

absl::Time Due(const Setback& setback, absl::Time since, absl::Time wanted) {
  return std::max(since + setback.delay,
                  setback.held ? std::min(wanted, since + kLongestHold) : since);
}

absl::Status DeathOf(int rank) {
  return absl::UnavailableError(absl::StrCat("rank ", rank, " has died"));
}

}  // namespace

// The injector's mutex guards what changes.
class FaultInjector::Pending final : public ProgressSource,
                                     public std::enable_shared_from_this<Pending> {
 public:
  Pending(std::shared_ptr<FaultInjector> injector, Channel& channel, const Operation& operation,
          const CallOptions& options)
      : injector(std::move(injector)),
        channel(channel),
        lane(LaneOf(operation)),
        call(operation, options) {}

  void Poll() override {
    const std::lock_guard lock(injector->mutex_);
    injector->Want(*this, treatment.linger);
  }
  void DriveInBackground() override { Poll(); }
  void DriveUntilResolved(const Future& future) override {
    std::unique_lock lock(injector->mutex_);
    injector->Want(*this, absl::ZeroDuration());
    injector->changed_.wait(lock, [&] { return future.resolved(); });
  }

  const std::shared_ptr<FaultInjector> injector;
  Channel& channel;
  const std::string lane;
  HeldOperation call;
  std::string name;
  Treatment treatment;
  bool is_last = false;  // The rank dies once it has started.
  Promise promise;
  std::optional<Future> started;
  const absl::Time submitted_at = absl::Now();
  absl::Time start_wanted_at = absl::InfiniteFuture(), finish_wanted_at = absl::InfiniteFuture();
  std::optional<absl::Time> finished_at;
};

std::shared_ptr<FaultInjector::Channel> FaultInjector::Open(std::unique_ptr<Communicator> backend) {
  auto channel = std::make_shared<Channel>();
  channel->backend_ = std::move(backend);
  const std::lock_guard lock(mutex_);
  std::erase_if(channels_, [](const auto& other) { return other.expired(); });
  channels_.push_back(channel);
  return channel;
}

absl::StatusOr<std::shared_ptr<Communicator>> FaultInjector::BackendOf(const Channel& channel) {
  const std::lock_guard lock(mutex_);
  if (channel.backend_ == nullptr) return channel.why_closed_;
  return channel.backend_;
}

Future FaultInjector::Submit(Channel& channel, const Operation& operation,
                             const CallOptions& options) {
  const auto pending = std::make_shared<Pending>(shared_from_this(), channel, operation, options);
  std::unique_lock lock(mutex_);
  if (channel.backend_ == nullptr) return channel.why_closed_;
  pending->name =
      absl::StrCat(OperationKindName(operation.kind), " #", channel.issued_[pending->lane]++,
                   pending->lane, " in ", channel.backend_->clique().ToString());
  pending->treatment = PlanTreatment(setting_.faults, setting_.rank, pending->name);
  const bool on_stream = options.stream != nullptr || options.graph_use != GraphUse::kNone;
  if (on_stream) pending->treatment = {.start = {pending->treatment.start.delay}};
  pending->is_last = setting_.death.has_value() && setting_.death->operation == num_submitted_++;
  if (pending->is_last && !setting_.death->begins_operation) {
    lock.unlock();
    Die("before " + pending->name);
    return DeathOf(setting_.rank);
  }
  if (const std::string fault = pending->treatment.ToString(); !fault.empty()) {
    setting_.on_fault(absl::StrCat(pending->name, " ", fault));
  }
  if (on_stream) {
    lock.unlock();
    return RunInStreamOrder(pending);
  }
  pending->promise = Promise::Create(pending);
  pending_.push_back(pending);
  changed_.notify_all();
  return pending->promise.future();
}

// The caller goes on to put other work on the stream, so the operation must be there first.
Future FaultInjector::RunInStreamOrder(const std::shared_ptr<Pending>& pending) {
  absl::SleepFor(pending->treatment.start.delay);
  const std::lock_guard turn(turn_);
  while (true) {
    std::unique_lock lock(mutex_);
    const Step earlier = NextStep(/*starts_only=*/true);
    lock.unlock();
    if (earlier.pending == nullptr) break;
    Start(*earlier.pending);
  }
  Start(*pending);
  return pending->started.value_or(Future());
}

// Whatever the program waits for may depend, through its peers, on any operation's start.
void FaultInjector::Want(Pending& pending, absl::Duration after) {
  const absl::Time now = absl::Now();
  bool sooner = false;
  const auto want = [&](absl::Time& wanted_at, absl::Time time) {
    sooner |= time < wanted_at;
    wanted_at = std::min(wanted_at, time);
  };
  want(pending.start_wanted_at, now + after);
  want(pending.finish_wanted_at, now + after);
  for (const auto& other : pending_) want(other->start_wanted_at, now + other->treatment.linger);
  if (sooner) changed_.notify_all();
}

FaultInjector::Step FaultInjector::NextStep(bool starts_only) const {
  Step next;
  std::set<std::pair<const Channel*, absl::string_view>> lanes_seen;
  for (const std::shared_ptr<Pending>& pending : pending_) {
    absl::Time due = absl::InfiniteFuture();
    if (!pending->started.has_value()) {
      const Channel* channel = pending->lane.empty() ? nullptr : &pending->channel;
      if (!lanes_seen.emplace(channel, pending->lane).second) continue;
      due = Due(pending->treatment.start, pending->submitted_at, pending->start_wanted_at);
    } else if (pending->finished_at.has_value() && !starts_only) {
      due = Due(pending->treatment.finish, *pending->finished_at, pending->finish_wanted_at);
    }
    if (due < next.due) next = {pending, due};
  }
  return next;
}

void FaultInjector::Work() {
  while (true) {
    std::unique_lock turn(turn_);
    std::unique_lock lock(mutex_);
    if (stopped_) return;
    const Step step = NextStep(/*starts_only=*/false);
    if (step.due <= absl::Now()) {
      lock.unlock();
      step.pending->started.has_value() ? Finish(step.pending) : Start(*step.pending);
      continue;
    }
    turn.unlock();
    if (step.pending == nullptr) {
      changed_.wait(lock);
    } else {
      changed_.wait_until(lock, absl::ToChronoTime(step.due));
    }
  }
}

void FaultInjector::Start(Pending& pending) {
  absl::StatusOr<std::shared_ptr<Communicator>> backend = BackendOf(pending.channel);
  const Future started = backend.ok()
                             ? pending.call.IssueOn(**backend, pending.treatment.finish.any())
                             : Future(backend.status());
  backend = std::shared_ptr<Communicator>();
  {
    const std::lock_guard lock(mutex_);
    pending.started = started;
  }
  started.OnReady([self = pending.shared_from_this()](const absl::Status&) {
    const std::lock_guard lock(self->injector->mutex_);
    self->finished_at = absl::Now();
    self->injector->changed_.notify_all();
  });
  if (pending.is_last) Die("during " + pending.name);
}

void FaultInjector::Finish(const std::shared_ptr<Pending>& pending) {
  const absl::Status status = pending->started.value_or(Future()).Await();
  if (status.ok()) pending->call.RevealOutput();
  std::unique_lock lock(mutex_);
  pending_.remove(pending);
  lock.unlock();
  pending->promise.Set(status);
  lock.lock();
  changed_.notify_all();
}

void FaultInjector::FailPending(Channel& channel, const absl::Status& reason) {
  std::vector<std::shared_ptr<Pending>> failing;
  std::unique_lock lock(mutex_);
  pending_.remove_if([&](const std::shared_ptr<Pending>& pending) {
    if (&pending->channel == &channel) failing.push_back(pending);
    return &pending->channel == &channel;
  });
  lock.unlock();
  for (const std::shared_ptr<Pending>& pending : failing) {
    absl::Status status = pending->started.value_or(Future()).Await();
    status.Update(reason);
    pending->promise.Set(status);
  }
  lock.lock();
  changed_.notify_all();
}

void FaultInjector::Abort(Channel& channel, const absl::Status& reason) {
  const std::lock_guard turn(turn_);
  absl::StatusOr<std::shared_ptr<Communicator>> backend = BackendOf(channel);
  if (!backend.ok()) return;
  (*backend)->Abort(reason);
  absl::Status failure = (*backend)->HealthCheck();
  failure.Update(reason);
  backend = std::shared_ptr<Communicator>();
  FailPending(channel, failure.ok() ? absl::AbortedError("aborted") : failure);
}

void FaultInjector::Close(Channel& channel, const absl::Status& reason) {
  const std::lock_guard turn(turn_);
  std::unique_lock lock(mutex_);
  std::shared_ptr<Communicator> backend = std::move(channel.backend_);
  channel.why_closed_.Update(reason);
  lock.unlock();
  backend.reset();
  FailPending(channel, reason);
}

void FaultInjector::CloseAll(const absl::Status& reason, bool abort) {
  const std::lock_guard turn(turn_);
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<Channel>> channels = channels_;
  lock.unlock();
  for (const std::weak_ptr<Channel>& weak : channels) {
    const std::shared_ptr<Channel> channel = weak.lock();
    if (channel == nullptr) continue;
    if (abort) Abort(*channel, reason);
    Close(*channel, reason);
  }
}

void FaultInjector::Stop() {
  CloseAll(absl::CancelledError("the job has ended"), /*abort=*/false);
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

void FaultInjector::Die(const std::string& when) {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(dead_, true)) return;
  }
  setting_.on_death("dies " + when);
  CloseAll(DeathOf(setting_.rank), /*abort=*/true);
}

void FaultInjector::DieIfDue() {
  if (setting_.death.has_value()) Die("at its end");
}

absl::Status FaultInjector::CheckAlive() {
  const std::lock_guard lock(mutex_);
  return dead_ ? DeathOf(setting_.rank) : absl::OkStatus();
}

}  // namespace xla_like::test::internal
