#include "xla_like/tests/conformance/job.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "absl/time/clock.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"

namespace xla_like::conformance {
namespace {

using Body = std::function<absl::Status(Rank&)>;

// Text of a bounded length that another process can read once `written` is set.
template <size_t kCapacity>
struct SharedText {
  void Set(absl::string_view text) {
    size = text.copy(bytes.data(), kCapacity);
    written = true;
  }
  absl::string_view Get() const { return {bytes.data(), size}; }

  std::atomic<bool> written;
  size_t size;
  std::array<char, kCapacity> bytes;
};

// Works across fork, and keeps the coordinator out of a test of the communicators.
class ForkedStore : public KeyValueStore {
 public:
  absl::Status Set(absl::string_view key, absl::string_view value) override {
    Entry& entry = table_->entries.at(table_->size++);
    entry.value.Set(value);
    entry.key.Set(key);
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Get(absl::string_view key, absl::Duration timeout) override {
    for (const absl::Time deadline = absl::Now() + timeout;;) {
      for (int i = 0; i < table_->size; ++i) {
        const Entry& entry = table_->entries[i];
        if (entry.key.written && entry.key.Get() == key) return std::string(entry.value.Get());
      }
      if (absl::Now() >= deadline) {
        return absl::DeadlineExceededError(absl::StrCat("nobody set ", key));
      }
      absl::SleepFor(absl::Microseconds(500));
    }
  }

 private:
  struct Entry {
    SharedText<1024> key;
    SharedText<32768> value;
  };
  struct Table {
    std::atomic<int> size;
    std::array<Entry, 1024> entries;
  };
  std::shared_ptr<Table> table_ = SharedByAllRanks<Table>();
};

CollectivesOptions OptionsOf(const Job& job, std::shared_ptr<KeyValueStore> store) {
  return {.store = std::move(store),
          .timeout = job.timeout,
          .algorithm = job.algorithm,
          .reproducible = job.reproducible,
          .share_gpu = true};
}

absl::Status RunInThreads(const Job& job, const Body& body, std::vector<absl::Status>& results) {
  CollectivesOptions options = OptionsOf(job, nullptr);
  if (job.prepare_process) XL_RETURN_IF_ERROR(job.prepare_process(0, options));
  XL_ASSIGN_OR_RETURN(const std::unique_ptr<Collectives> collectives,
                      CreateCollectives(job.backend, options));
  XL_ASSIGN_OR_RETURN(Communicators all, collectives->CreateLocalCommunicators(job.num_ranks));
  std::vector<std::jthread> threads(job.num_ranks);
  for (int index = 0; index < job.num_ranks; ++index) {
    threads[index] = std::jthread([&, index] {
      Rank rank = {*collectives, std::move(all[index]), index, job.num_ranks};
      results[index] = body(rank);
    });
  }
  return absl::OkStatus();
}

absl::Status RunThisProcess(const Job& job, const Body& body,
                            const std::shared_ptr<KeyValueStore>& store, int index) {
  CollectivesOptions options = OptionsOf(job, store);
  if (job.prepare_process) XL_RETURN_IF_ERROR(job.prepare_process(index, options));
  XL_ASSIGN_OR_RETURN(const std::unique_ptr<Collectives> collectives,
                      CreateCollectives(job.backend, options));
  XL_ASSIGN_OR_RETURN(Communicators own,
                      collectives->CreateCommunicators(CliqueKey::FirstDevices(job.num_ranks),
                                                       std::array{RankId(index)}));
  Rank rank = {*collectives, std::move(own[0]), index, job.num_ranks};
  return body(rank);
}

void RunInProcesses(const Job& job, const Body& body, std::vector<absl::Status>& results) {
  struct Result {
    absl::StatusCode code;
    SharedText<4096> message;
  };
  const auto store = std::make_shared<ForkedStore>();
  const std::shared_ptr<void> memory = AllocateForAllRanks(job.num_ranks * sizeof(Result));
  auto* const shared = static_cast<Result*>(memory.get());
  std::vector<pid_t> children(job.num_ranks);
  std::fflush(nullptr);
  for (int index = 0; index < job.num_ranks; ++index) {
    children[index] = fork();
    if (children[index] != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    {
      const absl::Status status = RunThisProcess(job, body, store, index);
      shared[index].code = status.code();
      shared[index].message.Set(status.message());
    }
    // Through exit, so that LeakSanitizer has its say.
    std::exit(0);
  }
  for (int index = 0; index < job.num_ranks; ++index) {
    int how = -1;
    if (children[index] > 0) waitpid(children[index], &how, 0);
    results[index] = how == 0 && shared[index].message.written
                         ? absl::Status(shared[index].code, shared[index].message.Get())
                         : absl::DataLossError(absl::StrCat("the process ended with ", how));
  }
}

}  // namespace

std::vector<absl::Status> RunRanks(const Job& job, const Body& body) {
  std::vector<absl::Status> results(job.num_ranks);
  if (job.backend != "threads") {
    RunInProcesses(job, body, results);
  } else if (const absl::Status status = RunInThreads(job, body, results); !status.ok()) {
    std::fill(results.begin(), results.end(), status);
  }
  return results;
}

absl::Status RunJob(const Job& job, const Body& body) {
  absl::Status first;
  std::string messages;
  int index = 0;
  for (const absl::Status& result : RunRanks(job, body)) {
    first.Update(result);
    if (!result.ok())
      absl::StrAppend(&messages, "\n[", index, "/", job.num_ranks, "] ", result.message());
    ++index;
  }
  return {first.code(), messages};
}

std::shared_ptr<void> AllocateForAllRanks(size_t bytes) {
  return {mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
          [bytes](void* memory) { munmap(memory, bytes); }};
}

absl::Status WaitUntil(const std::function<bool()>& condition) {
  for (const absl::Time deadline = absl::Now() + absl::Minutes(1); !condition();) {
    if (absl::Now() > deadline) return absl::DeadlineExceededError("a condition never came true");
    absl::SleepFor(absl::Microseconds(200));
  }
  return absl::OkStatus();
}

}  // namespace xla_like::conformance
