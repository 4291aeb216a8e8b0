load("//tools:defs.bzl", "UNOPTIMISED", "xl_library")

package(default_visibility = ["//:hlo_users"])

xl_library(
    name = "shard_layout",
    srcs = ["shard_layout.cc"],
    hdrs = ["shard_layout.h"],
    deps = ["//hlo:ir"],
)

xl_library(
    name = "labelled_array",
    srcs = ["labelled_array.cc"],
    hdrs = ["labelled_array.h"],
    copts = UNOPTIMISED,
    deps = [
        ":shard_layout",
        "//hlo",
    ],
)
