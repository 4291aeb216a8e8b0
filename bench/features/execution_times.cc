// The features that run a module, with its ranks as threads.

#include <algorithm>
#include <optional>
#include <vector>

#include "bench/features/api_times.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/loaded_executable.h"

namespace xla_like::bench {
namespace {

// Each rank's part of the arrays of a folder, in the caller's own memory.
class Case {
 public:
  absl::Status Read(const std::string& folder) {
    folder_ = folder;
    XL_ASSIGN_OR_RETURN(text_, ReadFile(folder + "/module.hlo"));
    XL_RETURN_IF_ERROR(Load());
    const Executable& executable = loaded().executable();
    const int ranks = executable.num_devices();
    for (size_t i = 0; i < executable.parameter_shapes().size(); ++i) {
      XL_ASSIGN_OR_RETURN(stacked_arguments_.emplace_back(),
                          ReadFile(absl::StrCat(folder, "/arg", i, ".raw")));
    }
    for (const Shape& shape : executable.result_shapes()) {
      stacked_results_.emplace_back(ranks * shape.byte_size(), 0);
    }
    for (int rank = 0; rank < ranks; ++rank) {
      arguments_.push_back(PartsOf(stacked_arguments_, rank, ranks));
      results_.push_back(PartsOf(stacked_results_, rank, ranks));
    }
    return absl::OkStatus();
  }

  absl::Status Load() {
    loaded_.reset();
    XL_ASSIGN_OR_RETURN(const Executable executable, Executable::Compile(text_));
    XL_ASSIGN_OR_RETURN(threads_, CreateCollectives("threads"));
    XL_ASSIGN_OR_RETURN(LoadedExecutable loaded, LoadedExecutable::Load(executable, *threads_));
    loaded_.emplace(std::move(loaded));
    return absl::OkStatus();
  }

  LoadedExecutable& loaded() { return *loaded_; }  // NOLINT(bugprone-unchecked-optional-access)

  absl::Status Execute(int rank) {
    return loaded().devices()[rank].Execute(arguments_[rank], results_[rank]);
  }
  Future ExecuteAsync(int rank) {
    return loaded().devices()[rank].ExecuteAsync(arguments_[rank], results_[rank]);
  }

  Seconds WriteResults(Seconds seconds) const {
    for (size_t i = 0; i < stacked_results_.size(); ++i) {
      XL_RETURN_IF_ERROR(WriteFile(absl::StrCat(folder_, "/out", i, ".raw"), stacked_results_[i]));
    }
    return seconds;
  }

 private:
  static std::vector<BufferView> PartsOf(std::vector<std::string>& arrays, int rank, int ranks) {
    std::vector<BufferView> parts;
    for (std::string& array : arrays) {
      const int64_t bytes = std::ssize(array) / ranks;
      parts.emplace_back(array.data() + rank * bytes, bytes);
    }
    return parts;
  }

  std::string folder_, text_;
  std::vector<std::string> stacked_arguments_, stacked_results_;
  std::vector<std::vector<BufferView>> arguments_, results_;  // By rank.
  std::shared_ptr<Collectives> threads_;
  std::optional<LoadedExecutable> loaded_;
};

}  // namespace

Seconds TimeRunning(Words words) {
  Case given;
  XL_RETURN_IF_ERROR(given.Read(words[0]));
  return given.WriteResults(MedianSeconds([&] {
    XL_RETURN_IF_ERROR(given.Load());
    return given.loaded().ForEachDevice(
        [&](int rank, LoadedDevice&) { return given.Execute(rank); });
  }));
}

// The second word is the number of executions.
Seconds TimeExecuting(Words words) {
  Case given;
  XL_RETURN_IF_ERROR(given.Read(words[0]));
  XL_ASSIGN_OR_RETURN(const int64_t calls, NumberIn(words.back()));
  std::vector<double> by_rank(given.loaded().devices().size());
  XL_RETURN_IF_ERROR(given.loaded().ForEachDevice([&](int rank, LoadedDevice& device) {
    XL_ASSIGN_OR_RETURN(by_rank[rank],
                        MedianSeconds([&] { return given.Execute(rank); },
                                      [&] { return device.Barrier(); }, static_cast<int>(calls)));
    return absl::OkStatus();
  }));
  return given.WriteResults(std::ranges::max(by_rank));
}

// One thread starts every rank's execution, and then waits for them all.
Seconds TimeExecutingAsync(Words words) {
  Case given;
  XL_RETURN_IF_ERROR(given.Read(words[0]));
  std::vector<Future> futures(given.loaded().devices().size());
  return given.WriteResults(MedianSeconds([&] {
    for (int rank = 0; rank < futures.size(); ++rank) futures[rank] = given.ExecuteAsync(rank);
    return AwaitAll(futures);
  }));
}

}  // namespace xla_like::bench
