load("//tools:defs.bzl", "UNOPTIMISED", "xl_library")

package(default_visibility = ["//:top_layers"])

# The time goes into the simulator, and none of this is hot.
xl_library(
    name = "simulate",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = UNOPTIMISED,
    deps = [
        "//simulator:calibration",
        "//xla_like:fft",
        "//xla_like:simulation",
        "//xla_like/cli:median",
        "//xla_like/cli:module_commands",
        "//xla_like/cli:units",
    ],
)
