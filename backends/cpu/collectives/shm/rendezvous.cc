#include "xla_like/backends/cpu/collectives/shm/rendezvous.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "xla_like/backends/cpu/collectives/shm/meeting.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/status.h"

namespace xla_like::shm {
namespace {

cpu_set_t AllowedCores() {
  cpu_set_t cores = {};
  for (int cpu : AllowedCpus()) CPU_SET(cpu, &cores);
  return cores;
}

}  // namespace

absl::StatusOr<Membership> Rendezvous::Join(const CliqueKey& clique, std::span<const RankId> ranks,
                                            const std::string& id,
                                            const CollectivesOptions& options,
                                            ConnectWatch& watch) {
  Introduction own = {.algorithm = Label(options.algorithm).hash(),
                      .cores = AllowedCores(),
                      .in_crowded_clique = in_crowded_clique_};
  if (ranks.size() == clique.size()) {
    const Tuning tuning = own.TuningFor(clique.size());
    if (tuning.crowded) in_crowded_clique_ = true;
    XL_ASSIGN_OR_RETURN(Descriptor file, ControlBlock::CreateFile(clique.size(), tuning));
    XL_ASSIGN_OR_RETURN(std::shared_ptr<ControlBlock> control,
                        ControlBlock::Map(std::move(file), clique.size(), tuning));
    return Membership{clique, std::move(control), heap_};
  }
  for (RankId rank : ranks) own.ranks.set(rank.value());
  XL_ASSIGN_OR_RETURN(const std::shared_ptr<PeerProcess> self, ThisProcess());
  Meeting meeting(*this, clique, id, options, watch);
  XL_ASSIGN_OR_RETURN(std::shared_ptr<ControlBlock> control,
                      own.ranks[0] ? meeting.Lead(own, self) : meeting.Follow(own, *self));
  if (control->tuning().crowded) in_crowded_clique_ = true;
  std::vector<std::shared_ptr<PeerProcess>> processes = meeting.TakeProcesses();
  if (std::count(processes.begin(), processes.end(), self) == clique.size()) processes.clear();
  return Membership{clique, std::move(control), heap_, std::move(processes), options.silence_limit};
}

absl::StatusOr<std::shared_ptr<PeerProcess>> Rendezvous::ThisProcess() {
  XL_ASSIGN_OR_RETURN(Descriptor heap,
                      Descriptor::FromCall(fcntl(heap_->file().get(), F_DUPFD_CLOEXEC, 0), "dup"));
  XL_ASSIGN_OR_RETURN(Descriptor pidfd,
                      Descriptor::FromCall(syscall(SYS_pidfd_open, getpid(), 0), "pidfd_open"));
  return Adopt(std::move(heap), std::move(pidfd));
}

template <typename T, typename Make>
absl::StatusOr<std::shared_ptr<T>> Rendezvous::OnePerFile(ByInode<T>& known, const Descriptor& file,
                                                          Make make) {
  struct stat facts = {};
  if (fstat(file.get(), &facts) != 0) return absl::ErrnoToStatus(errno, "fstat");
  const std::lock_guard lock(mutex_);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<T> object = known[facts.st_ino].lock();
  if (object == nullptr) {
    XL_ASSIGN_OR_RETURN(object, absl::StatusOr<std::shared_ptr<T>>(make()));
    known[facts.st_ino] = object;
  }
  return object;
}

absl::StatusOr<std::shared_ptr<PeerProcess>> Rendezvous::Adopt(Descriptor heap, Descriptor pidfd) {
  return OnePerFile(processes_, heap, [&] {
    return std::make_shared<PeerProcess>(std::move(heap), std::move(pidfd));
  });
}

absl::StatusOr<std::shared_ptr<ControlBlock>> Rendezvous::MapControlBlock(Descriptor file,
                                                                          int num_ranks,
                                                                          const Tuning& tuning) {
  return OnePerFile(control_blocks_, file,
                    [&] { return ControlBlock::Map(std::move(file), num_ranks, tuning); });
}

}  // namespace xla_like::shm
