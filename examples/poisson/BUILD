load("//tools:defs.bzl", "xl_binary")

xl_binary(
    name = "poisson",
    srcs = ["poisson.cc"],
    visibility = ["//tests/docs:__pkg__"],
    deps = ["//xla_like:fft"],
)

# It fails if its solutions are wrong.
sh_test(
    name = "poisson_test",
    srcs = [":poisson"],
)

filegroup(
    name = "files",
    srcs = glob(["**"]),
    visibility = ["//examples:__pkg__"],
)
