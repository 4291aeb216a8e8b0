load("//tools:defs.bzl", "xl_library")

xl_library(
    name = "text",
    srcs = glob(["*.cc"], exclude = ["*_test.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//hlo:__subpackages__",
        "//xla_like/io:__pkg__",
    ],
    deps = ["//hlo:ir"],
)
