#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "absl/time/clock.h"
#include "xla_like/tests/hosts/test_support.h"

namespace xla_like {
namespace {

struct Connection {
  Descriptor caller;
  Descriptor callee;
};

// From host 0 to `address`, which is host 1's.
absl::StatusOr<Connection> Connect(const Hosts& hosts, const std::string& address) {
  const addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), "5000", &hints, &found) != 0) return InvalidArgument(address);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> target(found, freeaddrinfo);
  Descriptor sockets[2];
  for (int host : {0, 1}) {
    XL_RETURN_IF_ERROR(hosts.Visit(host, [&] {
      sockets[host] = Descriptor(socket(target->ai_family, SOCK_STREAM, 0));
      return absl::OkStatus();
    }));
  }
  if (bind(sockets[1].get(), target->ai_addr, target->ai_addrlen) != 0 ||
      listen(sockets[1].get(), 1) != 0 ||
      connect(sockets[0].get(), target->ai_addr, target->ai_addrlen) != 0) {
    return ErrnoError(address);
  }
  return Connection{std::move(sockets[0]), Descriptor(accept(sockets[1].get(), nullptr, nullptr))};
}

bool Carries(const Connection& connection, const std::string& bytes) {
  const std::jthread sender([&] { send(connection.caller.get(), bytes.data(), bytes.size(), 0); });
  std::string received(bytes.size(), '\0');
  recv(connection.callee.get(), received.data(), received.size(), MSG_WAITALL);
  return received == bytes;
}

bool Readable(const Descriptor& socket, int milliseconds) {
  pollfd readable = {.fd = socket.get(), .events = POLLIN};
  return poll(&readable, 1, milliseconds) == 1;
}

class HostsTest : public testing::TestWithParam<int> {
 protected:
  static absl::Duration delay() { return absl::Milliseconds(GetParam()); }
};

TEST_P(HostsTest, CarriesAndCountsBytesInBothFamilies) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.count = 3, .delay = delay()});
  constexpr int kBytes = 1 << 20;
  for (const std::string& address : {Hosts::Ipv4(1), Hosts::Ipv6(1)}) {
    XL_ASSERT_OK_AND_ASSIGN(const Connection connection, Connect(*hosts, address));
    const absl::Time start = absl::Now();
    EXPECT_TRUE(Carries(connection, "x"));
    EXPECT_GE(absl::Now() - start, delay());
    EXPECT_TRUE(Carries(connection, std::string(kBytes, 'y')));
  }
  EXPECT_GE(hosts->BytesSent(0).value(), 2 * kBytes);
  EXPECT_LT(hosts->BytesSent(1).value(), kBytes / 4);
}

TEST_P(HostsTest, ACutIsSilentAndCanBeMended) {
  XL_CREATE_HOSTS_OR_SKIP(const auto hosts, {.delay = delay(), .megabits_per_second = 100});
  XL_ASSERT_OK_AND_ASSIGN(const Connection connection, Connect(*hosts, Hosts::Ipv4(1)));
  XL_ASSERT_OK(hosts->CutOff(1));
  EXPECT_EQ(send(connection.caller.get(), "x", 1, 0), 1);
  EXPECT_FALSE(Readable(connection.callee, 100));
  EXPECT_FALSE(Readable(connection.caller, 0));
  XL_ASSERT_OK(hosts->Reconnect(1));
  EXPECT_TRUE(Readable(connection.callee, 30'000));
}

INSTANTIATE_TEST_SUITE_P(Milliseconds, HostsTest, testing::Values(0, 5));

}  // namespace
}  // namespace xla_like
