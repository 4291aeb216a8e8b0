load("//tools:defs.bzl", "xl_library", "xl_test")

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

xl_test(
    name = "passes_test",
    srcs = glob(["*_test.cc"]),
    deps = [":comparison"],
)
