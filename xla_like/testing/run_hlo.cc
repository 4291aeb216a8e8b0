#include "xla_like/testing/run_hlo.h"

#include <algorithm>
#include <utility>

#include "xla_like/backends/gpu/kernels/cuda_device.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/proto/module_proto.h"
#include "xla_like/loaded_executable.h"
#include "xla_like/testing/internal/rank_runner.h"
#include "xla_like/testing/ranks.h"

namespace xla_like::test {
namespace {

absl::StatusOr<Executable> Compile(absl::string_view hlo, CompileOptions options, const Job& job) {
  XL_ASSIGN_OR_RETURN(std::unique_ptr<HloModule> module, ReadModule(hlo));
  if (job.UsesGpus() && options.device == nullptr) options.device = CreateCudaDevice();
  XL_ASSIGN_OR_RETURN(const DeviceGrid least,
                      InferDeviceGrid(*module, options.num_replicas, options.num_partitions));
  if (job.num_ranks > least.size() && !options.num_replicas && !module->header().replica_count) {
    options.num_partitions = least.partitions;
    options.num_replicas = job.num_ranks / least.partitions;
  }
  return Executable::Compile(std::move(module), options);
}

absl::Status RunOnRank(const Executable& executable, const std::vector<Literal>& arguments,
                       absl::Duration timeout, Rank& rank) {
  XL_ASSIGN_OR_RETURN(
      LoadedExecutable loaded,
      LoadedExecutable::Load(executable, rank.collectives, {.devices = {DeviceId(rank.index)}}));
  XL_RETURN_IF_ERROR(internal::GatherBeforeDeaths("loaded"));
  XL_ASSIGN_OR_RETURN(const DeviceBuffers buffers, loaded.AllocateBuffers(/*donate=*/true));
  for (size_t i = 0; i < arguments.size(); ++i) {
    XL_RETURN_IF_ERROR(
        rank.collectives.Copy(BufferView::Of(arguments[i].bytes()), buffers.arguments[i].view()));
  }
  XL_RETURN_IF_ERROR(loaded.devices()[0].Execute(buffers, {timeout}));
  for (size_t i = 0; i < buffers.results.size(); ++i) {
    const Array& result =
        rank.results.emplace_back(ToArray(Literal(executable.result_shapes()[i])));
    XL_RETURN_IF_ERROR(
        rank.collectives.Copy(buffers.results[i].view(), BufferView::Of(result.bytes)));
  }
  return absl::OkStatus();
}

}  // namespace

Outcome RunHlo(const Job& job, absl::string_view hlo, const Values& arguments,
               const CompileOptions& options) {
  const absl::StatusOr<Executable> executable = Compile(hlo, options, job);
  if (!executable.ok()) return {job.num_ranks, executable.status()};
  return RunHlo(job, *executable, arguments);
}

Outcome RunHlo(const Job& job, const Executable& executable, const Values& arguments) {
  Job sized = job;
  sized.num_ranks = executable.num_devices();
  if (job.num_ranks != 0 && job.num_ranks != sized.num_ranks) {
    return {job.num_ranks, InvalidArgument("the job has ", job.num_ranks,
                                           " ranks, but the module is for ", sized.num_ranks)};
  }
  if (const absl::Status status = executable.CheckMemoryFits(sized.num_ranks); !status.ok()) {
    return {sized.num_ranks, status};
  }
  std::vector<std::vector<Literal>> by_rank;
  for (int rank = 0; rank < sized.num_ranks; ++rank) {
    absl::StatusOr<std::vector<Literal>> own =
        arguments.ForEach(executable.parameter_shapes(), rank, sized.num_ranks);
    if (!own.ok())
      return {sized.num_ranks, WithContext(own.status(), "rank ", rank, "'s arguments")};
    by_rank.push_back(*std::move(own));
  }
  return RunRanks(sized, [&](Rank& rank) {
    return RunOnRank(executable, by_rank[rank.index], std::min(job.timeout, job.time_limit), rank);
  });
}

}  // namespace xla_like::test
