load("//tools:defs.bzl", "xl_library")

package(default_visibility = ["//:hlo_users"])

xl_library(
    name = "shard_layout",
    srcs = ["shard_layout.cc"],
    hdrs = ["shard_layout.h"],
    deps = ["//hlo:ir"],
)
