load("//tools:defs.bzl", "UNOPTIMISED", "xl_library", "xl_test")

xl_library(
    name = "comparison",
    testonly = True,
    srcs = ["comparison.cc"],
    hdrs = ["comparison.h"],
    deps = [
        "//core:test_support",
        "//xla_like:executable",
    ],
)

xl_library(
    name = "random_module",
    testonly = True,
    srcs = ["random_module.cc"],
    hdrs = ["random_module.h"],
    copts = UNOPTIMISED,
    visibility = ["//tests:__subpackages__"],
    deps = ["//hlo"],
)

xl_test(
    name = "passes_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":comparison",
        ":random_module",
    ],
)
