load("//tools:defs.bzl", "xl_library", "xl_test")

xl_library(
    name = "reference",
    testonly = True,
    srcs = ["reference.cc"],
    hdrs = ["reference.h"],
    deps = [
        "//programs/fft",
        "@gtest",
    ],
)

xl_test(
    name = "fft_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":reference",
        "//tests:command_process",
        "//xla_like:fft",
        "@png",
    ],
)
