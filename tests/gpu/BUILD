load("//backends/gpu/double:defs.bzl", "gpu_test")
load("//tools:defs.bzl", "xl_test")

gpu_test(
    name = "nccl_streams_test",
    deps = [
        "//backends/cpu/collectives:reduce_kernels",
        "//backends/gpu/nccl",
        "//tests/conformance:harness",
    ],
)
