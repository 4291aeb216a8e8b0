load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:backend_users"])

# Linking this in registers the backend "auto".
xl_library(
    name = "hierarchy",
    srcs = [
        "auto_collectives.cc",
        "host_memory.cc",
        "host_port.cc",
        "host_search.cc",
        "hybrid_link.cc",
        "placement.cc",
    ],
    hdrs = [
        "host_memory.h",
        "host_port.h",
        "host_search.h",
        "hybrid_link.h",
        "placement.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//backends/cpu/collectives/network",
        "//backends/cpu/collectives/shm",
        "//backends/cpu/collectives/tcp:tcp_link",
    ],
    alwayslink = True,
)

xl_test(
    name = "hierarchy_test",
    srcs = [
        "host_port_test.cc",
        "placement_test.cc",
    ],
    deps = [":hierarchy"],
)
