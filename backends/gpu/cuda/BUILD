load("//tools:defs.bzl", "xl_library", "xl_test")
load("//backends/gpu/double:defs.bzl", "gpu_test")
load(":device_source.bzl", "device_source")

package(default_visibility = ["//visibility:public"])

xl_library(
    name = "element_source",
    srcs = ["element_source.cc"] + device_source("elements.cuh"),
    hdrs = ["element_source.h"],
    deps = ["//core:element_type"],
)

cc_library(
    name = "elements",
    testonly = True,
    textual_hdrs = ["elements.cuh"],
)

xl_test(
    name = "element_source_test",
    deps = [
        ":elements",
        "//core:element_type",
    ],
)

xl_library(
    name = "cuda",
    srcs = [
        "compiler.cc",
        "disk_cache.cc",
        "dynamic_library.cc",
        "gpu.cc",
        "view_copier.cc",
    ] + device_source("copy_view.cuh"),
    hdrs = [
        "compiler.h",
        "disk_cache.h",
        "driver.h",
        "dynamic_library.h",
        "gpu.h",
        "libraries.h",
        "view_copier.h",
    ],
    deps = ["//core"],
)

xl_library(
    name = "cuda_stream",
    srcs = ["cuda_stream.cc"],
    hdrs = ["cuda_stream.h"],
    deps = [
        ":cuda",
        "//runtime:device",
    ],
)

xl_test(
    name = "disk_cache_test",
    deps = [":cuda"],
)

gpu_test(
    name = "gpu_test",
    deps = [":cuda"],
)
