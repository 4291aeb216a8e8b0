load("//tools:defs.bzl", "xl_library", "xl_test")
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
