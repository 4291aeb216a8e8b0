load("//tools:defs.bzl", "UNOPTIMISED", "xl_library")

package(default_visibility = ["//:top_layers"])

# What the ranks run.
xl_library(
    name = "rank",
    srcs = [
        "job_output.cc",
        "progress_bar.cc",
        "rank.cc",
        "spectrum_image.cc",
    ],
    hdrs = [
        "job_output.h",
        "progress_bar.h",
        "rank.h",
        "spectrum_image.h",
    ],
    deps = [
        "//xla_like:fft",
        "//xla_like/cli:launcher",
        "//xla_like/cli:median",
        "//xla_like/io:sharded_array",
        "@png",
    ],
)

xl_library(
    name = "fft",
    srcs = [
        "fft_command.cc",
        "request.cc",
        "summary.cc",
    ],
    hdrs = [
        "fft_command.h",
        "request.h",
        "summary.h",
    ],
    copts = UNOPTIMISED,
    deps = [
        ":rank",
        "//xla_like/cli:backend_device",
        "//xla_like/cli:command",
        "//xla_like/cli:units",
        "//xla_like/cli/simulate",
    ],
)
