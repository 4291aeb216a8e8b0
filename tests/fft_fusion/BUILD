load("//tools:defs.bzl", "UNOPTIMISED", "xl_test")

# The fused FFT and exchange, against the same program one instruction at a time.
xl_test(
    name = "fft_fusion_test",
    srcs = [
        "chain_writer.h",
        "fft_fusion_test.cc",
    ],
    tags = ["tsan"],
    deps = [
        "//backends/cpu/collectives/gloo",
        "//backends/cpu/collectives/tcp",
        "//xla_like:executable",
    ],
)

xl_test(
    name = "fused_faults_test",
    srcs = [
        "chain_writer.h",
        "fused_faults_test.cc",
    ],
    copts = UNOPTIMISED,
    deps = [
        "//tests/faults:placements",
        "//xla_like:executable",
    ],
)
