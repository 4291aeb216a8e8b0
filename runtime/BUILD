load("//tools:defs.bzl", "xl_library")

package(default_visibility = ["//:runtime_users"])

xl_library(
    name = "device",
    hdrs = ["device.h"],
    deps = ["//core"],
)

xl_library(
    name = "runtime",
    hdrs = [
        "memory_use.h",
        "profile.h",
    ],
    deps = [":device"],
)
