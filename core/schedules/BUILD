load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//visibility:public"])

xl_library(
    name = "schedules",
    srcs = [
        "bruck.cc",
        "chunk.cc",
        "cost_model.cc",
        "direct.cc",
        "halving_doubling.cc",
        "pairwise.cc",
        "plan.cc",
        "plan_search.cc",
        "recursive_doubling.cc",
        "ring.cc",
        "schedule.cc",
        "selection.cc",
        "topology.cc",
        "trees.cc",
    ],
    hdrs = [
        "algorithms.h",
        "chunk.h",
        "cost_model.h",
        "phase.h",
        "plan.h",
        "plan_search.h",
        "problem.h",
        "schedule.h",
        "selection.h",
        "step.h",
        "topology.h",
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
        "plan_test.cc",
        "selection_test.cc",
        "topology_test.cc",
    ],
    deps = [":checker"],
)
