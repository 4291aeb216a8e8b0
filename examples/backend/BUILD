load("//tools:defs.bzl", "xl_library", "xl_test")

xl_library(
    name = "backend",
    srcs = ["meeting_backend.cc"],
    hdrs = ["meeting_backend.h"],
    deps = ["//xla_like:communicator"],
)

xl_test(
    name = "meeting_backend_test",
    deps = [
        ":backend",
        "//xla_like/testing:conformance",
    ],
)

filegroup(
    name = "files",
    srcs = glob(["**"]),
    visibility = ["//examples:__pkg__"],
)
