load("//tools:defs.bzl", "xl_library")

package(default_visibility = ["//:hlo_users"])

xl_library(
    name = "passes",
    hdrs = ["pipeline.h"],
    deps = ["//hlo"],
)
