// Measures what bounds collectives between two cores: the round trip of a cache line, the rate at
// which both together copy memory, and an exchange over a bare TCP socket.
//   bazel run //bench:limits [-- --round_trip]

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

#include "xla_like/backends/cpu/collectives/cache_lines.h"
#include "xla_like/backends/cpu/collectives/network/listening_address.h"
#include "xla_like/backends/cpu/collectives/network/socket_options.h"
#include "xla_like/backends/cpu/collectives/reduce_kernels.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/os/core_shares.h"
#include "xla_like/core/os/descriptor.h"
#include "xla_like/core/os/net/socket_address.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

// The median time, in seconds, of `work(side, round)` on two bound threads that meet after each
// round.
template <typename Work>
double MedianSeconds(int rounds, const Work& work) {
  const std::vector<int> cpus = AllowedCpus();
  std::atomic<int> arrivals = 0;
  std::vector<double> seconds(rounds);
  const auto run = [&](int side) {
    BindThisThread(ShareOfRank(cpus, side, 2));
    for (int round = 0; round < rounds; ++round) {
      const auto start = std::chrono::steady_clock::now();
      work(side, round);
      for (++arrivals; arrivals.load() < 2 * (round + 1);) PauseSpinning();
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      if (side == 0) seconds[round] = elapsed.count();
    }
  };
  { const std::jthread first(run, 0), second(run, 1); }
  std::nth_element(seconds.begin(), seconds.begin() + rounds / 2, seconds.end());
  return seconds[rounds / 2];
}

// Each side has a line of its own, as each rank has in a collective.
double RoundTripSeconds() {
  constexpr int kTrips = 1000;
  struct alignas(kApart) Line {
    std::atomic<int> count = 0;
  } lines[2];
  return MedianSeconds(31,
                       [&](int side, int round) {
                         for (int trip = round * kTrips + 1; trip <= (round + 1) * kTrips; ++trip) {
                           if (side == 0) lines[0].count = trip;
                           while (lines[1 - side].count.load() != trip) PauseSpinning();
                           if (side == 1) lines[1].count = trip;
                         }
                       }) /
         kTrips;
}

// Each side sends, and then spins until it has what the other sent. Nothing is computed.
absl::Status PrintSocketExchanges() {
  XL_ASSIGN_OR_RETURN(const auto loopback, network::ListeningAddress({}));
  const Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
  Descriptor ends[2] = {Descriptor(socket(AF_INET, SOCK_STREAM, 0))};
  for (int made : {listener.get(), ends[0].get()}) {
    const int on = 1;
    setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    network::AvoidPacing(made);
  }
  if (bind(listener.get(), loopback.get(), loopback.size()) != 0 ||
      listen(listener.get(), 1) != 0) {
    return ErrnoError("cannot listen on loopback");
  }
  const auto address = SocketAddress::OwnEndOf(listener.get());
  if (connect(ends[0].get(), address.get(), address.size()) != 0)
    return ErrnoError("cannot connect");
  ends[1] = Descriptor(accept(listener.get(), nullptr, nullptr));
  for (const ssize_t bytes : {64, 4 << 10, 64 << 10, 1 << 20}) {
    std::vector memory(4, std::vector<std::byte>(bytes));
    const double seconds = MedianSeconds(501, [&](int side, int) {
      const int end = ends[side].get();
      for (ssize_t sent = 0, received = 0; sent < bytes || received < bytes;) {
        if (sent < bytes) {
          sent += std::max<ssize_t>(0, send(end, &memory[side][sent], bytes - sent, MSG_DONTWAIT));
        }
        if (received < bytes) {
          received += std::max<ssize_t>(
              0, recv(end, &memory[2 + side][received], bytes - received, MSG_DONTWAIT));
        }
      }
    });
    std::printf("a bare TCP socket exchanges %zd bytes in %.1f us\n", bytes, 1e6 * seconds);
  }
  return absl::OkStatus();
}

absl::Status PrintLimits(bool round_trip_only) {
  if (AllowedCpus().size() < 2) return absl::FailedPreconditionError("this needs two cores");
  std::printf("cache-line round trip: %.0f ns\n", 1e9 * RoundTripSeconds());
  if (round_trip_only) return absl::OkStatus();
  constexpr int64_t kBytes = 64 << 20;
  XL_ASSIGN_OR_RETURN(const auto collectives, CreateCollectives("threads"));
  XL_ASSIGN_OR_RETURN(const Buffer memory, collectives->Allocate(4 * kBytes));
  const double seconds = MedianSeconds(31, [&](int side, int) {
    std::byte* const to = memory.data() + (2 * side + 1) * kBytes;
    CopyToAll(to - kBytes, {&to, 1}, kBytes, {1});
  });
  std::printf("two cores each copy 64 MiB in %.0f us: %.1f GB/s read and written\n", 1e6 * seconds,
              4 * kBytes / seconds / 1e9);
  return PrintSocketExchanges();
}

}  // namespace
}  // namespace xla_like

int main(int argc, char** argv) {
  const absl::Status status =
      xla_like::PrintLimits(argc > 1 && absl::string_view(argv[1]) == "--round_trip");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
