load("//tools:defs.bzl", "xl_binary", "xl_test")

package(default_visibility = ["//tests:__subpackages__"])

filegroup(
    name = "modules",
    srcs = glob(["*.hlo"]),
)

xl_binary(
    name = "communicator",
    srcs = ["communicator.cc"],
    deps = ["//xla_like:communicator"],
)

[xl_binary(
    name = example,
    srcs = [example + ".cc"],
    deps = ["//xla_like:client"],
) for example in [
    "all_reduce",
    "extensions",
    "steps",
]]

xl_binary(
    name = "survivors",
    srcs = ["survivors.cc"],
    deps = [
        "//backends/cpu/collectives/shm",
        "//core",
        "//runtime/distributed",
    ],
)

filegroup(
    name = "files",
    srcs = glob(["**"]) + [
        "//examples/alignment:files",
        "//examples/backend:files",
        "//examples/poisson:files",
    ],
    visibility = [
        "//tests:__subpackages__",
        "//tools/package:__pkg__",
    ],
)

xl_test(
    name = "kit_test",
    deps = ["//xla_like:testing"],
)
