// This host's network interfaces that are up and have an address.

#ifndef XLA_LIKE_CORE_OS_NET_INTERFACES_H_
#define XLA_LIKE_CORE_OS_NET_INTERFACES_H_

#include <string>

#include "absl/status/statusor.h"

namespace xla_like {

// Addresses are numeric, and an error lists the interfaces.

// Of the same family as the address `like`, if it has one.
absl::StatusOr<std::string> AddressOfInterface(const std::string& name,
                                               const std::string& like = "");
absl::StatusOr<std::string> InterfaceWithAddress(const std::string& address);

// "eth0 (10.0.0.2), lo (127.0.0.1, ::1)".
std::string DescribeInterfaces();

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OS_NET_INTERFACES_H_
