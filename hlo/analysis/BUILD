load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:hlo_users"])

xl_library(
    name = "transfers",
    srcs = ["transfers.cc"],
    hdrs = ["transfers.h"],
    deps = ["//hlo:ir"],
)

xl_library(
    name = "deadlocks",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "*_test.cc",
            "transfers.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["transfers.h"],
    ),
    deps = [
        ":transfers",
        "//hlo",
    ],
)

xl_test(
    name = "deadlocks_test",
    deps = [
        ":deadlocks",
        "//hlo:test_support",
        "//hlo/passes",
    ],
)
