load("//tools:defs.bzl", "xl_library")

xl_library(
    name = "inference",
    srcs = glob(["*.cc"], exclude = ["*_test.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//hlo:__subpackages__"],
    deps = ["//hlo:ir"],
)
