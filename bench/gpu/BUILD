load("//tools:defs.bzl", "xl_binary")

xl_binary(
    name = "nccl_overhead",
    srcs = ["nccl_overhead.cc"],
    deps = ["//xla_like/cli:launcher"],
)
