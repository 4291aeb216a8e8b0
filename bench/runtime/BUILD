load("//tools:defs.bzl", "xl_binary")

xl_binary(
    name = "overheads",
    srcs = ["overheads.cc"],
    deps = [
        "//xla_like:executable",
        "//xla_like/cli:median",
    ],
)

xl_binary(
    name = "futures",
    srcs = ["futures.cc"],
    deps = [
        "//xla_like:executable",
        "//xla_like/cli:median",
    ],
)

xl_binary(
    name = "formats",
    srcs = ["formats.cc"],
    deps = [
        "//hlo/proto",
        "//xla_like/cli:median",
    ],
)
