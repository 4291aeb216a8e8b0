load("//tools:defs.bzl", "xl_test")

xl_test(
    name = "simulator_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//examples/alignment:wavefront",
        "//simulator:calibration",
        "//tests:command_process",
        "//xla_like:simulation",
    ],
)
