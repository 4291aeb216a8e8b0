load("//backends/gpu/double:defs.bzl", "gpu_test")
load("//tools:defs.bzl", "xl_library", "xl_test")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

xl_library(
    name = "harness",
    srcs = [
        "job.cc",
        "trial.cc",
    ],
    hdrs = [
        "backend_under_test.h",
        "job.h",
        "trial.h",
    ],
    deps = [
        "//core",
        "//core:test_support",
    ],
)

xl_library(
    name = "suite",
    srcs = [
        "data_test.cc",
        "failure_test.cc",
        "numbers_test.cc",
    ],
    deps = [":harness"],
    alwayslink = True,
)

[xl_test(
    name = backend + "_test",
    srcs = [],
    args = args,
    env = {"XLA_LIKE_TEST_BACKEND": backend},
    tags = tags,
    deps = [
        ":suite",
        "//backends/cpu/collectives/" + library,
    ],
) for backend, library, args, tags in [
    ("threads", "shm", ["--gtest_filter=-Process*"], ["tsan"]),
    ("shm", "shm", [], []),
    ("gloo", "gloo", [], []),
    ("tcp", "tcp", [], []),
]]

gpu_test(
    name = "nccl_test",
    srcs = [],
    env = {"XLA_LIKE_TEST_BACKEND": "nccl"},
    deps = [
        ":suite",
        "//backends/gpu/nccl",
    ],
)

xl_test(
    name = "shared_memory_test",
    deps = [
        ":harness",
        "//backends/cpu/collectives/shm",
    ],
)

xl_test(
    name = "huge_message_test",
    tags = ["manual"],
    deps = [
        ":harness",
        "//backends/cpu/collectives/gloo",
        "//backends/cpu/collectives/shm",
    ],
)
