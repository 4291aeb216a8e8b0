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

xl_library(
    name = "matchers",
    srcs = [
        "matchers.cc",
        "values.cc",
    ],
    hdrs = [
        "matchers.h",
        "values.h",
    ],
    copts = ["-O1"],
    deps = [
        ":ranks",
        "//xla_like/io",
    ],
)

xl_library(
    name = "run_hlo",
    srcs = ["run_hlo.cc"],
    hdrs = ["run_hlo.h"],
    copts = UNOPTIMISED,
    deps = [
        ":matchers",
        "//backends/gpu/kernels",
        "//hlo/proto",
        "//xla_like:executable",
    ],
)

xl_test(
    name = "kit_test",
    srcs = glob([
        "*_test.cc",
        "internal/*_test.cc",
    ]) + ["test_support.h"],
    deps = [
        ":conformance",
        ":run_hlo",
        "//backends/cpu/collectives/tcp",
    ],
)
