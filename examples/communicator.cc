// Sums an array over four processes with the communicator alone: no HLO and no coordinator.
//   bazel run //examples:communicator

#include "xla_like/communicator.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

namespace xla_like {
namespace {

constexpr int kRanks = 4;

absl::Status SumOverRanks(const std::string& folder, int rank) {
  XL_ASSIGN_OR_RETURN(const auto store, MakeFolderStore(folder));
  XL_ASSIGN_OR_RETURN(const auto collectives, CreateCollectives("shm", {.store = store}));
  const CliqueKey all = CliqueKey::FirstDevices(kRanks);
  XL_ASSIGN_OR_RETURN(const Communicators own,
                      collectives->CreateCommunicators(all, std::array{RankId(rank)}));
  XL_ASSIGN_OR_RETURN(const Buffer buffer, collectives->Allocate(1 << 20));
  std::ranges::fill(buffer.As<float>(), rank + 1);

  const BufferView view = buffer.view();
  const Future sum = own[0]->AllReduce(view, view, ElementType::kF32, ReductionKind::kSum);
  XL_RETURN_IF_ERROR(sum.Await());

  const float total = buffer.As<float>().back();
  if (rank == 0) std::cout << "1 + 2 + 3 + 4 = " << total << '\n';
  return total == 10 ? absl::OkStatus() : absl::InternalError("wrong sum");
}

}  // namespace
}  // namespace xla_like

int main() {
  std::string folder = std::filesystem::temp_directory_path() / "xla_like-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return 1;
  for (int rank = 0; rank < xla_like::kRanks; ++rank) {
    if (fork() != 0) continue;
    const absl::Status status = xla_like::SumOverRanks(folder, rank);
    if (!status.ok()) std::cerr << status << '\n';
    return status.ok() ? 0 : 1;
  }
  int succeeded = 0;
  for (int status = 0; wait(&status) > 0;) succeeded += status == 0 ? 1 : 0;
  std::filesystem::remove_all(folder);
  return succeeded == xla_like::kRanks ? 0 : 1;
}
