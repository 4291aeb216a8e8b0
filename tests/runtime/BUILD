load("//tools:defs.bzl", "xl_test")

# The runtime with real kernels and a real backend.
xl_test(
    name = "runtime_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    tags = ["tsan"],
    deps = ["//xla_like:client"],
)
