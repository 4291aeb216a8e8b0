#include "xla_like/runtime/rank_context.h"

#include <utility>

#include "xla_like/core/status.h"

namespace xla_like::runtime {
namespace {

// Bounds the cost of a poll between two thunks. The backend's own thread advances the rest.
constexpr int kPolledOperations = 4;

absl::Status TakeIn(RankContext& rank, Pending& finished) {
  absl::Status status = std::exchange(finished.future, Future()).Await();
  if (!status.ok()) [[unlikely]] {
    return rank.Blame(*finished.step, std::move(status));
  }
  finished.on_success();
  return status;
}

}  // namespace

Buffer RankContext::Allocate(int64_t bytes) const {
  if (stream) {
    const absl::StatusOr<Buffer> buffer = stream->Allocate(bytes);
    stream->Update(buffer.status());
    return buffer.value_or(Buffer());
  }
  const auto lines = std::make_shared<std::vector<CacheLine>>(bytes / kCacheLineBytes + 1);
  return {{lines, lines->front().bytes}, bytes, MemoryKind::kPlain};
}

absl::Status RankContext::Poll() {
  work_since_poll = 0;
  while (Pending* finished = pending.TakeFinished(kPolledOperations)) {
    XL_RETURN_IF_ERROR(TakeIn(*this, *finished));
  }
  return absl::OkStatus();
}

absl::Status RankContext::WaitForOne() {
  work_since_poll = 0;
  if (!recorder) return TakeIn(*this, pending.WaitForAny());
  const Recorder::Span span = recorder->Begin();
  Pending& finished = pending.WaitForAny();
  recorder->End(span, Recorder::Activity::kWait, finished.step);
  return TakeIn(*this, finished);
}

absl::Status RankContext::Blame(const Step& step, absl::Status error) {
  if (failed_step == nullptr) failed_step = &step;
  return error;
}

}  // namespace xla_like::runtime
