load("//tools:defs.bzl", "xl_binary")

xl_binary(
    name = "api_times",
    testonly = True,  # As the test kit is.
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//hlo/analysis:deadlocks",
        "//hlo/proto",
        "//xla_like:executable",
        "//xla_like:fft",
        "//xla_like:simulation",
        "//xla_like/cli:median",
        "//xla_like/io:file",
        "//xla_like/testing:ranks",
    ],
)
