load("//tools:defs.bzl", "xl_library", "xl_test")

xl_library(
    name = "tasks",
    testonly = True,
    hdrs = ["tasks.h"],
    deps = [
        "//runtime/distributed",
        "//tests:command_process",
        "//tests/hosts:test_support",
    ],
)

xl_test(
    name = "clusters_test",
    srcs = glob(["*_test.cc"]),
    data = [
        "launchers.sh",
        "//tests/hosts:with_hosts",
    ],
    deps = [":tasks"],
)
