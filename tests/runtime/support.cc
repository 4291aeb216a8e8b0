#include "tests/runtime/support.h"

#include <algorithm>
#include <future>

namespace xla_like {
namespace {

absl::StatusOr<std::unique_ptr<Job>> TryStart(const std::string& text,
                                              const CompileOptions& options,
                                              const LoadOptions& load_options) {
  XL_ASSIGN_OR_RETURN(Placement placement, Place(text, options, load_options));
  auto job = std::make_unique<Job>(std::move(placement));
  for (int device = 0; device < job->executable().num_devices(); ++device) {
    XL_ASSIGN_OR_RETURN(job->buffers.emplace_back(), job->loaded(device).AllocateBuffers());
  }
  return job;
}

PerDevice Read(const std::vector<DeviceBuffers>& buffers, std::vector<Buffer> DeviceBuffers::*list,
               int index) {
  PerDevice values;
  for (const DeviceBuffers& device : buffers) {
    const std::span<int32_t> elements = (device.*list)[index].As<int32_t>();
    values.emplace_back(elements.begin(), elements.end());
  }
  return values;
}

}  // namespace

std::string Module(int replicas, absl::string_view computations, absl::string_view header) {
  return absl::StrCat("HloModule test, replica_count=", replicas, header, R"(
sum {
  a = s32[] parameter(0)
  b = s32[] parameter(1)
  ROOT r = s32[] add(a, b)
}
)",
                      computations);
}

std::string CountTo(absl::string_view name, absl::string_view state, int trips) {
  return absl::StrCat(name, " {\n  s = ", state, R"( parameter(0)
  i = s32[] get-tuple-element(s), index=0
  n = s32[] constant()",
                      trips, ")\n  ROOT more = pred[] compare(i, n), direction=LT\n}\n");
}

std::unique_ptr<Job> Job::Start(const std::string& text, const CompileOptions& options,
                                const LoadOptions& load_options) {
  absl::StatusOr<std::unique_ptr<Job>> job = TryStart(text, options, load_options);
  XL_EXPECT_OK(job.status());
  return std::move(job).value_or(nullptr);
}

void Job::Donate() {
  for (DeviceBuffers& device : buffers) {
    for (int result = 0; result < device.results.size(); ++result) {
      if (const std::optional<int> argument = executable().DonatableArgument(result)) {
        device.results[result] = device.arguments[*argument];
      }
    }
  }
}

void Job::SetArgument(int index, const PerDevice& values) {
  for (size_t device = 0; device < buffers.size(); ++device) {
    const std::span<int32_t> elements = buffers[device].arguments[index].As<int32_t>();
    ASSERT_EQ(values[device].size(), elements.size());
    std::ranges::copy(values[device], elements.begin());
  }
}

void Job::NumberArguments() {
  int32_t next = 1;
  for (DeviceBuffers& device : buffers) {
    for (Buffer& argument : device.arguments) {
      for (int32_t& element : argument.As<int32_t>()) element = next++;
    }
  }
}

absl::Status Job::Execute() {
  const auto execute = [&](LoadedExecutable* part) {
    return part->ForEachDevice(
        [&](int, LoadedDevice& device) { return device.Execute(buffers[device.id().value()]); });
  };
  std::vector<std::future<absl::Status>> others;
  for (LoadedExecutable& part : std::span(placement.loaded).subspan(1)) {
    others.push_back(std::async(std::launch::async, execute, &part));
  }
  absl::Status status = execute(&loaded());
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  return status;
}

PerDevice Job::Argument(int index) const { return Read(buffers, &DeviceBuffers::arguments, index); }
PerDevice Job::Result(int index) const { return Read(buffers, &DeviceBuffers::results, index); }

}  // namespace xla_like
