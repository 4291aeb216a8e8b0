load("//tools:defs.bzl", "UNOPTIMISED", "xl_binary", "xl_library", "xl_test")

package(
    default_testonly = True,
    default_visibility = ["//:backend_users"],
)

xl_library(
    name = "hosts",
    srcs = [
        "delaying_switch.cc",
        "hosts.cc",
    ],
    hdrs = [
        "delaying_switch.h",
        "hosts.h",
    ],
    copts = UNOPTIMISED,
    deps = [
        "//core",
        "//core/os",
    ],
)

xl_library(
    name = "test_support",
    hdrs = ["test_support.h"],
    deps = [
        ":hosts",
        "//core:test_support",
    ],
)

xl_binary(
    name = "with_hosts",
    srcs = ["with_hosts.cc"],
    copts = UNOPTIMISED,
    deps = [":hosts"],
)

xl_test(
    name = "hosts_test",
    deps = [":test_support"],
)

xl_test(
    name = "links_test",
    copts = UNOPTIMISED,
    deps = [
        ":test_support",
        "//backends/cpu/collectives/gloo",
        "//backends/cpu/collectives/tcp",
        "//xla_like/testing:trial",
    ],
)
