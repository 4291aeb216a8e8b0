load("//backends/gpu/double:defs.bzl", "gpu_test")
load("//tools:defs.bzl", "xl_test")

gpu_test(
    name = "nccl_streams_test",
    deps = [
        "//backends/cpu/collectives:reduce_kernels",
        "//backends/gpu/nccl",
        "//xla_like/testing:trial",
    ],
)

[xl_test(
    name = name,
    data = ["//xla_like:xla_like_on_double"],
    env = {"XLA_LIKE_TEST_COMMAND": "xla_like/xla_like_on_double"},
    tags = tags,
    deps = ["//tests:command_process"],
) for name, tags in [
    ("command_test", []),
    ("corpus_test", ["corpus"]),
]]
