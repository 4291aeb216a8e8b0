load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_testonly = True)

xl_library(
    name = "support",
    srcs = [
        "random_program.cc",
        "support.cc",
    ],
    hdrs = glob(["*.h"]),
    deps = [
        "//core:test_support",
        "//xla_like:executable",
    ],
)

xl_library(
    name = "on_any_device",
    srcs = [
        "collectives_test.cc",
        "random_program_test.cc",
    ],
    deps = [":support"],
    alwayslink = True,
)

# The runtime with real kernels and a real backend.
xl_test(
    name = "runtime_test",
    srcs = [
        "buffer_plan_test.cc",
        "executor_test.cc",
        "place_on_cpu.cc",
        "steady_state_test.cc",
    ],
    tags = ["tsan"],
    deps = [":on_any_device"],
)

xl_test(
    name = "streams_test",
    srcs = [
        "place_on_streams.cc",
        "streams_test.cc",
    ],
    env = {"XLA_LIKE_FAKE_GPUS": "8"},
    deps = [
        ":on_any_device",
        "//backends/gpu/cuda:cuda_stream",
        "//backends/gpu/double",
        "//backends/gpu/nccl",
    ],
)

xl_test(
    name = "backends_test",
    deps = [
        ":support",
        "//backends/cpu/collectives/gloo",
        "//backends/cpu/collectives/hierarchy",
        "//backends/cpu/collectives/tcp",
        "//tests/passes:random_module",
        "//xla_like/testing:run_hlo",
    ],
)
