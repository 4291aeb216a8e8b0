load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//visibility:public"])

xl_library(
    name = "net",
    srcs = [
        "interfaces.cc",
        "socket_address.cc",
        "sockets.cc",
    ],
    hdrs = [
        "interfaces.h",
        "socket_address.h",
        "sockets.h",
    ],
    deps = [
        "//core:status",
        "//core/os",
    ],
)

xl_library(
    name = "token_proof",
    hdrs = ["token_proof.h"],
    deps = [
        "@absl",
        "@nettle",
    ],
)

xl_library(
    name = "test_support",
    testonly = True,
    hdrs = ["test_support.h"],
    deps = [":net"],
)

xl_test(
    name = "interfaces_test",
    deps = [":net"],
)
