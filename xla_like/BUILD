load("//tools:defs.bzl", "xl_binary", "xl_library")

package(default_visibility = ["//visibility:public"])

# Compiles HLO and runs it.
xl_library(
    name = "client",
    hdrs = [
        "executable.h",
        "loaded_executable.h",
    ],
    deps = [
        "//core",
        "//hlo",
        "//hlo/passes",
        "//runtime",
    ],
)

xl_binary(
    name = "xla_like",
    deps = ["//xla_like/cli:main"],
)
