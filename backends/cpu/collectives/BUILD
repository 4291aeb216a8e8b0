load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:backend_users"])

xl_library(
    name = "cache_lines",
    hdrs = ["cache_lines.h"],
    deps = ["//core:alignment"],
)

xl_library(
    name = "cpu_communicator",
    srcs = [
        "cpu_communicator.cc",
        "progress_engine.cc",
        "request_queues.cc",
    ],
    hdrs = [
        "backoff.h",
        "cpu_communicator.h",
        "heartbeats.h",
        "progress_engine.h",
        "request_queues.h",
        "transport.h",
    ],
    deps = [
        ":cache_lines",
        "//core",
    ],
)

xl_library(
    name = "reduce_kernels",
    srcs = [
        "block_mover.cc",
        "fold_kernels.cc",
        "reduce_kernels.cc",
    ],
    hdrs = [
        "block_mover.h",
        "fold_kernels.h",
        "reduce_kernels.h",
    ],
    deps = [
        ":cache_lines",
        "//backends/cpu/simd",
        "//core",
    ],
)

xl_test(
    name = "reduce_kernels_test",
    deps = [
        ":reduce_kernels",
        "//backends/cpu/simd:for_each_target",
    ],
)
