load("//tools:defs.bzl", "UNOPTIMISED", "xl_binary", "xl_library", "xl_test")

package(default_visibility = ["//:top_layers"])

xl_library(
    name = "wavefront",
    srcs = [
        "reference.cc",
        "wavefront.cc",
    ],
    hdrs = [
        "reference.h",
        "wavefront.h",
    ],
    # The work is in the program that it writes.
    copts = UNOPTIMISED,
    deps = ["//xla_like:executable"],
)

xl_binary(
    name = "alignment",
    srcs = ["main.cc"],
    copts = UNOPTIMISED,
    deps = [":wavefront"],
)

xl_test(
    name = "wavefront_test",
    deps = [":wavefront"],
)

filegroup(
    name = "files",
    srcs = glob(["**"]),
    visibility = ["//examples:__pkg__"],
)
