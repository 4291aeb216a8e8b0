load("//tools:defs.bzl", "UNOPTIMISED", "xl_library", "xl_test")

package(default_visibility = ["//:backend_users"])

xl_library(
    name = "tcp",
    srcs = ["tcp_collectives.cc"],
    visibility = ["//visibility:public"],
    deps = [":tcp_link"],
    alwayslink = True,
)

xl_library(
    name = "tcp_link",
    srcs = [
        "attendant.cc",
        "connect.cc",
        "gossip.cc",
        "peer_table.cc",
        "stream.cc",
        "switchboard.cc",
        "tcp_link.cc",
        "tcp_link_lifetime.cc",
    ],
    hdrs = [
        "attendant.h",
        "connect.h",
        "frame.h",
        "gossip.h",
        "peer_table.h",
        "socket_bell.h",
        "stream.h",
        "switchboard.h",
        "tcp_link.h",
    ],
    deps = [
        "//backends/cpu/collectives/network",
        "//core/os",
        "//core/os/net:token_proof",
    ],
)

xl_test(
    name = "tcp_test",
    srcs = [
        "gossip_test.cc",
        "stream_test.cc",
        "tcp_link_test.cc",
    ],
    copts = UNOPTIMISED,
    tags = ["tsan"],
    deps = [
        ":tcp_link",
        "//core/os/net:test_support",
    ],
)
