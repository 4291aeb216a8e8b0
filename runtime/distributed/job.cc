#include "xla_like/runtime/distributed/job.h"

#include <cstdlib>

#include "absl/strings/str_cat.h"

namespace xla_like {

RankRange RankRange::OfTask(int task, int num_tasks, int num_ranks) {
  const auto first_of = [&](int64_t index) -> int { return index * num_ranks / num_tasks; };
  return {first_of(task), first_of(task + 1) - first_of(task)};
}

std::string RankRange::ToString() const {
  if (count == 0) return "no rank";
  return count == 1 ? absl::StrCat("rank ", first)
                    : absl::StrCat("ranks ", first, "-", first + count - 1);
}

std::string JobTokenFromEnvironment() {
  const char* token = std::getenv("XLA_LIKE_TOKEN");
  return token == nullptr ? "" : token;
}

}  // namespace xla_like
