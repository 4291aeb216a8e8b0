load("//tools:defs.bzl", "UNOPTIMISED", "xl_library", "xl_test")

package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

# Runs functions on ranks, with injected faults. It needs no HLO, and links no backend.
xl_library(
    name = "ranks",
    srcs = [
        "faults.cc",
        "outcome.cc",
        "ranks.cc",
    ] + glob(
        ["internal/*.cc"],
        exclude = ["internal/*_test.cc"],
    ),
    hdrs = [
        "faults.h",
        "job.h",
        "outcome.h",
        "ranks.h",
    ] + glob(["internal/*.h"]),
    copts = UNOPTIMISED,
    deps = [
        "//core",
        "//core:catching",
        "//core:stored_operation",
        "//core:test_support",
        "//hlo:size_limits",
        "//xla_like/io:child_processes",
    ],
)

xl_library(
    name = "trial",
    srcs = ["conformance/trial.cc"],
    hdrs = [
        "conformance/rank_check.h",
        "conformance/trial.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [":ranks"],
)

xl_library(
    name = "conformance",
    srcs = [
        "conformance.cc",
        "conformance/suite.cc",
    ] + glob(["conformance/*_cases.cc"]),
    hdrs = [
        "conformance.h",
        "conformance/suite.h",
    ],
    copts = UNOPTIMISED,
    deps = [":trial"],
)
