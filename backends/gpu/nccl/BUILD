load("//tools:defs.bzl", "xl_library")

package(default_visibility = ["//visibility:public"])

xl_library(
    name = "api",
    hdrs = ["nccl.h"],
    deps = ["//backends/gpu/cuda"],
)
