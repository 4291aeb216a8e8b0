load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//visibility:public"])

xl_library(
    name = "net",
    srcs = [
        "interfaces.cc",
        "socket_address.cc",
    ],
    hdrs = [
        "interfaces.h",
        "socket_address.h",
    ],
    deps = ["//core:status"],
)

xl_test(
    name = "interfaces_test",
    deps = [":net"],
)
