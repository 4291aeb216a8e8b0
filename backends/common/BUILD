load("//tools:defs.bzl", "xl_library")

# Each device's tests run this code, and check what comes out.
xl_library(
    name = "common",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    visibility = ["//:backend_users"],
    deps = [
        # For the names of operations, and to fold constants.
        "//backends/cpu/kernels:lanes",
        "//hlo",
        "//hlo/passes",
    ],
)
