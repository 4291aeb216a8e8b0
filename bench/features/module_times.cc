// The features that take a module and run nothing.

#include <memory>
#include <utility>

#include "bench/features/api_times.h"
#include "xla_like/core/status.h"
#include "xla_like/executable.h"
#include "xla_like/hlo/analysis/deadlocks.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/hlo/proto/module_proto.h"
#include "xla_like/simulation.h"

namespace xla_like::bench {
namespace {

// From the bytes of the file. Freeing the executable is timed too.
Seconds TimeWithCompiling(const std::string& path, const CompileOptions& options,
                          const std::function<absl::Status(const Executable&)>& use) {
  XL_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return MedianSeconds([&]() -> absl::Status {
    XL_ASSIGN_OR_RETURN(const Executable executable, Executable::Compile(text, options));
    return use(executable);
  });
}

}  // namespace

Seconds TimeReading(Words words) {
  XL_ASSIGN_OR_RETURN(const std::string content, ReadFile(words[0]));
  return MedianSeconds([&] { return ReadModule(content).status(); });
}

Seconds TimeCompiling(Words words) {
  XL_ASSIGN_OR_RETURN(const std::string content, ReadFile(words[0]));
  std::unique_ptr<HloModule> module;
  return MedianSeconds([&] { return Executable::Compile(std::move(module)).status(); },
                       [&]() -> absl::Status {
                         XL_ASSIGN_OR_RETURN(module, ReadModule(content));
                         return absl::OkStatus();
                       });
}

Seconds TimeChecking(Words words) {
  return TimeWithCompiling(words[0], {}, [](const Executable& executable) {
    return FindDeadlocks(executable.module(), executable.grid()).certain;
  });
}

Seconds TimeDumping(Words words) {
  return TimeWithCompiling(words[0], {}, [](const Executable& executable) {
    const bool is_empty = PrintModule(executable.module()).empty() ||
                          executable.GroupsText().empty() || executable.BufferPlanText().empty() ||
                          executable.ThunksText().empty();
    return is_empty ? absl::InternalError("a part of the dump is empty") : absl::OkStatus();
  });
}

Seconds TimeSimulating(Words words) {
  XL_ASSIGN_OR_RETURN(const simulator::Machine machine, LoadMachine("tpu-v5p"));
  return TimeWithCompiling(words[0], ForSimulation(), [&](const Executable& executable) {
    return simulator::Predict(executable.plan(), machine).status();
  });
}

}  // namespace xla_like::bench
