load("//backends/gpu/cuda:device_source.bzl", "device_source")
load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//visibility:public"])

xl_library(
    name = "api",
    hdrs = ["nccl.h"],
    deps = ["//backends/gpu/cuda"],
)

# Registers the backend "nccl".
xl_library(
    name = "nccl",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ) + device_source(
        "fold.cuh",
        "place_slices.cuh",
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["nccl.h"],
    ),
    deps = [
        ":api",
        "//backends/cpu/collectives/hierarchy",
        "//backends/gpu/cuda:element_source",
        "//core:patience",
        "//core/os/net",
    ],
    alwayslink = True,
)

xl_test(
    name = "clean_up_test",
    deps = [
        ":nccl",
        "//backends/gpu/double",
    ],
)
