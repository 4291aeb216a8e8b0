load("//tools:defs.bzl", "xl_binary")

xl_binary(
    name = "nccl_overhead",
    srcs = ["nccl_overhead.cc"],
    deps = [
        "//xla_like/cli:launcher",
        "//xla_like/cli:median",
    ],
)

xl_binary(
    name = "kernel_speed",
    srcs = ["kernel_speed.cc"],
    deps = [
        "//backends/gpu/kernels",
        "//backends/gpu/nccl",
        "//programs/fft",
        "//xla_like:executable",
        "//xla_like/cli:median",
    ],
)
