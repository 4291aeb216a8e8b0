// Times an MPI's collectives. compare.py builds it against each MPI and starts it with mpirun.
// Without arguments it prints the monotonic clock after a first all-reduce, to time start-up.

#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <mpi.h>

#include <chrono>
#include <vector>

#include "bench/driver.h"

namespace xla_like::bench {
namespace {

class MpiLibrary final : public Library {
 public:
  std::function<void()> Prepare(const Problem& problem, std::byte* in, std::byte* out) override {
    const int count = static_cast<int>(problem.count);
    const int rank = problem.rank;
    const int size = problem.num_ranks;
    const int partner = problem.partner();
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Datatype f32 = MPI_FLOAT;
    switch (problem.op) {
      case Op::kAllReduce:
        return [=] { MPI_Allreduce(in, out, count, f32, MPI_SUM, world); };
      case Op::kAllGather:
        return [=] { MPI_Allgather(in, count, f32, out, count, f32, world); };
      case Op::kReduceScatter:
        return [=] { MPI_Reduce_scatter_block(in, out, count, f32, MPI_SUM, world); };
      case Op::kAllToAll:
        return [=] { MPI_Alltoall(in, count, f32, out, count, f32, world); };
      case Op::kBroadcast:
        return [=] { MPI_Bcast(rank == 0 ? in : out, count, f32, 0, world); };
      case Op::kReduce:
        return [=] { MPI_Reduce(in, out, count, f32, MPI_SUM, 0, world); };
      case Op::kPermute:
        return [=] {
          MPI_Sendrecv(in, count, f32, (rank + 1) % size, 0, out, count, f32,
                       (rank + size - 1) % size, 0, world, MPI_STATUS_IGNORE);
        };
      case Op::kRaggedAllToAll: {
        std::vector<int> offsets, sent, received;
        for (int peer = 0; peer < size; ++peer) {
          offsets.push_back(peer * count);
          sent.push_back(static_cast<int>(problem.RaggedCount(rank, peer)));
          received.push_back(static_cast<int>(problem.RaggedCount(peer, rank)));
        }
        return [=] {
          MPI_Alltoallv(in, sent.data(), offsets.data(), f32, out, received.data(), offsets.data(),
                        f32, world);
        };
      }
      case Op::kSendRecv:
        if (partner < 0) return [] {};
        if (rank % 2 == 0) return [=] { MPI_Send(in, count, f32, partner, 0, world); };
        return [=] { MPI_Recv(out, count, f32, partner, 0, world, MPI_STATUS_IGNORE); };
      case Op::kBarrier:
        break;
    }
    return [this] { Barrier(); };
  }

  void Barrier() override { MPI_Barrier(MPI_COMM_WORLD); }

  void MaxOverRanks(std::span<double> values) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE is such a cast.
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX,
                  MPI_COMM_WORLD);
  }
};

}  // namespace
}  // namespace xla_like::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  xla_like::bench::MpiLibrary library;
  if (argc > 1) {
    MeasureCells(library, rank, size, {argv + 1, argv + argc});
  } else {
    double value = rank;
    library.MaxOverRanks({&value, 1});
    const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
    if (rank == 0) std::printf("%f\n", now.count());
  }
  return MPI_Finalize();
}
