load("//tools:defs.bzl", "xl_library")

xl_library(
    name = "kernels",
    hdrs = ["cpu_device.h"],
    visibility = ["//:backend_users"],
    deps = ["//runtime:device"],
)
