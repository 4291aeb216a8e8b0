load("//tools:defs.bzl", "xl_library")

package(default_visibility = ["//:runtime_users"])

xl_library(
    name = "distributed",
    hdrs = [
        "coordinator.h",
        "coordinator_client.h",
        "job.h",
    ],
    deps = ["//core"],
)
