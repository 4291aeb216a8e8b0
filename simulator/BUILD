load("//tools:defs.bzl", "UNOPTIMISED", "xl_library")

package(default_visibility = [
    "//:top_layers",
    "//simulator:__subpackages__",
])

[xl_library(
    name = name,
    srcs = glob(
        [name + "/*.cc"],
        exclude = ["*/*_test.cc"],
    ),
    hdrs = glob([name + "/*.h"]),
    deps = deps,
) for name, deps in {
    "compute": [
        "//runtime:plan",
        "//simulator/machine",
    ],
    "network": [
        "//hlo",
        "//simulator/machine",
    ],
    "program": [
        ":compute",
        ":network",
        "//hlo/analysis:deadlocks",
        "//runtime",
    ],
}.items()]

xl_library(
    name = "simulator",
    srcs = [
        "bottleneck.cc",
        "bsp.cc",
        "prediction.cc",
    ],
    hdrs = [
        "bottleneck.h",
        "bsp.h",
        "prediction.h",
    ],
    deps = [":program"],
)

xl_library(
    name = "calibration",
    srcs = [
        "calibration/fit.cc",
        "calibration/probes.cc",
    ],
    hdrs = glob(["calibration/*.h"]),
    copts = UNOPTIMISED,
    deps = [":simulator"],
)
