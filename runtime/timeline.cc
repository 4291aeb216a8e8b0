// A device's timeline is a line of JSON for each event, with `ts` in nanoseconds of the system
// clock. Merging moves all times to one origin, and never holds more than one event as a tree.

#include <algorithm>
#include <chrono>
#include <limits>
#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"
#include "xla_like/core/status.h"
#include "xla_like/runtime/profile.h"
#include "xla_like/runtime/recorder.h"

namespace xla_like::runtime {
namespace {

using Json = nlohmann::json;

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// What a step sends and receives, or else what it writes.
Json Bytes(const Step& step) {
  const Communication* communication = step.communication();
  if (communication == nullptr) return {{"bytes", step.instruction->shape().byte_size()}};
  int64_t sent = 0, received = 0;
  for (const ValueView& view : communication->sends) sent += view.pattern.bytes();
  for (const ValueView& view : communication->recvs) received += view.pattern.bytes();
  return {{"bytes", std::max(sent, received)}, {"input_bytes", sent}, {"output_bytes", received}};
}

Json Describe(const Recorder::Slice& slice) {
  if (slice.step == nullptr) return {{"name", "execution"}, {"cat", "execution"}};
  const HloInstruction& instruction = *slice.step->instruction;
  if (slice.activity == Recorder::Activity::kWait) {
    return {
        {"name", "wait for " + instruction.name()}, {"cat", "wait"}, {"args", Bytes(*slice.step)}};
  }
  return {{"name", instruction.name()},
          {"cat", std::string(HloOpcodeName(instruction.opcode()))},
          {"args", Bytes(*slice.step)}};
}

// Only an unsigned integer is taken, and one of 63 bits, so that differences cannot overflow.
int64_t TimeOf(const Json& event) {
  const uint64_t time = event.at("ts").get_ref<const Json::number_unsigned_t&>();
  return static_cast<int64_t>(std::min<uint64_t>(time, std::numeric_limits<int64_t>::max()));
}

int64_t SteadyToSystemClock() {
  using std::chrono::nanoseconds;
  static const int64_t offset =
      nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() -
      nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  return offset;
}

}  // namespace

// The first line names the track, and its time is the earliest.
std::string EncodeTimeline(const Recorder& recorder, DeviceId device) {
  std::string name = absl::StrCat("rank ", device.value());
  if (recorder.dropped_slices() > 0) {
    absl::StrAppend(&name, " (", recorder.dropped_slices(), " later events left out)");
  }
  std::string lines;
  const auto append = [&](Json event, const char* phase, int64_t time) {
    event.update({{"ph", phase}, {"pid", device.value() + 1}, {"tid", device.value() + 1}});
    event["ts"] = time + SteadyToSystemClock();
    absl::StrAppend(&lines, Dump(event), "\n");
  };
  int64_t earliest = recorder.Begin().begin;
  for (const Recorder::Slice& slice : recorder.slices()) earliest = std::min(earliest, slice.begin);
  append({{"name", "process_name"}, {"args", {{"name", name}}}}, "M", earliest);
  for (const Recorder::Slice& slice : recorder.slices()) {
    Json event = Describe(slice);
    event["dur"] = static_cast<double>(slice.end - slice.begin) / 1000;
    append(std::move(event), "X", slice.begin);
  }
  return lines;
}

}  // namespace xla_like::runtime

namespace xla_like {

absl::StatusOr<std::string> MergeTimelines(std::span<const std::string> timelines) try {
  using runtime::Json;
  int64_t origin = std::numeric_limits<int64_t>::max();
  for (const std::string& timeline : timelines) {
    const Json first = Json::parse(timeline.substr(0, timeline.find('\n')));
    origin = std::min(origin, runtime::TimeOf(first));
  }
  std::string trace = R"({"displayTimeUnit":"ns","traceEvents":[)";
  const char* separator = "\n";
  for (const std::string& timeline : timelines) {
    for (absl::string_view line : absl::StrSplit(timeline, '\n', absl::SkipEmpty())) {
      Json event = Json::parse(line.begin(), line.end());
      event["ts"] = static_cast<double>(runtime::TimeOf(event) - origin) / 1000;
      absl::StrAppend(&trace, std::exchange(separator, ",\n"), runtime::Dump(event));
    }
  }
  return trace + "\n]}\n";
} catch (const runtime::Json::exception& error) {
  return InvalidArgument("not a device's timeline: ", error.what());
}

}  // namespace xla_like
