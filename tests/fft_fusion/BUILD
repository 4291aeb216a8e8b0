load("//tools:defs.bzl", "xl_test")

# The fused FFT and exchange, against the same program one instruction at a time.
xl_test(
    name = "fft_fusion_test",
    srcs = glob([
        "*_test.cc",
        "*.h",
    ]),
    tags = ["tsan"],
    deps = [
        "//backends/cpu/collectives/gloo",
        "//backends/cpu/collectives/tcp",
        "//xla_like:client",
    ],
)
