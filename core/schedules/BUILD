load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//visibility:public"])

xl_library(
    name = "schedules",
    srcs = [
        "direct.cc",
        "halving_doubling.cc",
        "pairwise.cc",
        "ring.cc",
        "schedule.cc",
        "selection.cc",
        "trees.cc",
    ],
    hdrs = [
        "algorithms.h",
        "chunking.h",
        "schedule.h",
        "selection.h",
        "step.h",
    ],
    deps = ["//core"],
)

xl_library(
    name = "checker",
    srcs = ["checker.cc"],
    hdrs = ["checker.h"],
    deps = [":schedules"],
)

xl_test(
    name = "schedules_test",
    srcs = [
        "algorithms_test.cc",
        "checker_test.cc",
        "selection_test.cc",
    ],
    deps = [":checker"],
)
